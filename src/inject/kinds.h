// What CUPTI is asked to record. The benchmarks ask bare CUPTI for the same.
#pragma once

#include "gpu/cupti_loader.h"

// GPU work comes first, and then the calls.
enum { WORK_KINDS = 4 };
extern const CUpti_ActivityKind recorded_kinds[WORK_KINDS + 2];

// Says that buffers come zeroed, and gives each thread its own. It must precede all else.
void choose_fast_buffers(void);
// Leaves MUTED_CALLS out. It must follow each enabling of the calls.
void mute_getters(void);
