// One way of counting what kernels do. sources/NAME.c defines NAME_counter_source, and gather.c
// lists them.
#pragma once

#include "explain/explanation.h"

// What every source works on.
struct gathering {
    const struct subject *subject;
    const struct explain_options *options;
    struct explanation *explanations; // stb_ds array
    struct result *result;
};

// Both functions run in the parent, and start workers for all that needs the GPU.
struct counter_source {
    // Begins slow set-up, which then goes on while earlier sources collect, and so must
    // launch no kernel. Gives the source's state.
    void *(*start)(const struct gathering *gathering);
    // Fills in the source's own fields of each explanation, and frees the state. No other source
    // runs kernels meanwhile. It is called even after Ctrl-C: see worker_interrupted().
    void (*collect)(const struct gathering *gathering, void *state);
};

// In a worker: runs the launch and waits, with a time limit that allows for the counting.
int counter_source_launch(const struct gathering *gathering, const struct explanation *explanation,
                          const struct launch *launch);

// Says in the summary and the verdict that the last failure left this kernel without counts.
void counter_source_note_failure(const struct gathering *gathering, struct explanation *explanation,
                                 int status);
