// Opens whatever a command is given: a saved result, or traces of any format.
#pragma once

#include "cli/options.h"
#include "report/job/job.h"
#include "trace/overlay.h"

// --kernel, --range, --process, --device, --from and --to, which input_open() applies to a trace.
extern const struct option_group filter_options;
int filter_options_check(void);
// --max-records, for input_open_to_print().
extern const struct option_group merge_options;

// Starts as all zeros, and must not move: a trace's tables point into it.
struct input {
    bool is_trace;
    struct trace trace;   // finished and filtered
    struct result result; // a trace's is empty until its tables are built
    struct job job;       // if it has files, `trace` holds only some of them
};

// Several paths must all be traces, which are merged.
int input_open(char *const *paths, size_t count, struct input *input);
// The same, if only input_print() follows. Then a large job need not be merged.
int input_open_to_print(char *const *paths, size_t count, struct input *input);
// If it is a trace, builds its usual tables and those in `more`, a list that spaces separate.
// `overlay` is NULL, or gets what a timeline shows of them.
int input_build_usual(struct input *input, const char *more, struct overlay *overlay);
// Prints the tables that the user picked, or the usual ones.
int input_print(struct input *input);
void input_clear(struct input *input);

#define AUTO_INPUT __attribute__((cleanup(input_clear)))
