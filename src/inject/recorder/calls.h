// Records CUDA calls from CUPTI's callbacks. CUPTI's own records of calls cost three times as
// much, since even a muted getter then passes through it; a call with no callback never does.
#pragma once

#include "gpu/cupti_loader.h"

#include <stdbool.h>

// Turns the callbacks on or off, for all calls or all but the muted ones. Those that the
// recorder needs for other ends are left alone.
void calls_switch(CUpti_SubscriberHandle subscriber, bool on, bool muted_too);
void calls_record(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *call);
// The call that this thread is about to return from has launched this graph.
void calls_note_graph(uint32_t graph);
// Hands every thread's calls to the writer, whose lock the caller holds.
void calls_collect(void);
// Has this thread sampled from now on, and not only from its first call.
void calls_add_thread(void);
// For a new spool. The caller holds the writer's lock.
void calls_forget(void);
