// The spans that a program timed with a pair of events.
#pragma once

#include "trace/trace.h"

// The spans are among trace->calls.
struct timer {
    const struct span *start, *stop; // the two records
    const struct span *launch;       // the last call between them that caused GPU work
    const struct span *sync;         // a synchronisation just before `stop`, or NULL
    int64_t launches;
};

// An stb_ds array, in order of the calls that read them. The trace does not say which events a call
// read, so each is taken to read the thread's last two that are still unread.
struct timer *timers_of(const struct trace *trace);
