// Records a program and prints its tables: what `trace` and `profile` share.
#pragma once

#include "cli/options.h"

#include <stdint.h>

enum capture_range { CAPTURE_NONE, CAPTURE_PROFILER_API, CAPTURE_NVTX };

extern struct record_settings {
    const char *output;
    int api, stacks, graphs; // the indices of those options' choices
    const char **kinds;      // as -t gave them
    const char **variables;  // lists of NAME=VALUE with commas, for the program
    int64_t delay_ns, duration_ns;
    int capture_range; // enum capture_range
    const char *nvtx_capture;
    bool prints; // the tables
} recording;

extern const struct option_group record_options;

// Returns the program's exit code, or gpulap's if that is 0 or the program never started.
int record_program(const struct operands *operands);

// The same for a process that records itself, and has started gpulap for its spool. That process
// gets the recorder's settings on standard output, each ended by a NUL, and then an empty one. It
// answers with two lines: when the window opened, and when it closed. If it dies instead, what it
// has recorded is saved.
int record_parent(const struct operands *operands);
