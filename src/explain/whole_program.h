// explain for a program as a whole: one list of what to change, by what the program gains.
#pragma once

#include "session/session.h"

#define WHOLE_PROGRAM_SHOWN "summary busiest findings"

struct whole_program_options {
    enum cache_mode cache;
    int64_t budget_ns; // for trying other shapes of all kernels; 0 for none, and -1 for the usual
    void (*show_progress)(const char *format, ...);
};

// For a program whose busiest kernels have been timed and explained into the result. Tries other
// shapes of their launches, adds `busiest`, and makes `findings` hold the savings of the whole run.
void whole_program_rank(const struct subject *subject, const struct entry_time *times,
                        const struct whole_program_options *options, struct result *result);
