// Exact counts for each instruction, which CUPTI gets by patching the code.
// It counts only the first kernel that a process launches after sass_begin().
#pragma once

#include "counters/records.h"

// A bit for each instruction_count that it gives.
enum { SASS_COUNTS = (1 << COUNT_SERIAL_ATOMICS) - 1 };

// In a worker, on either side of one launch that has been waited for. The reply is a list of
// records: see records.h.
int sass_begin(void);
int sass_end(FILE *reply);
