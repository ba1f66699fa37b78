// For sources that need the GPU and its counters to themselves, and that launch each kernel several
// times. One worker runs at a time. Its set-up is slow, so it takes as many kernels as it can. If
// one of them ends the worker, another carries on with the next.
#pragma once

#include "explain/counter_source.h"

// In a worker: the kernel that is being measured, with its memory.
struct replay {
    const struct gathering *gathering;
    const struct explanation *explanation; // NULL before the first
    struct stage stage;
    struct launch launch;
    struct engine *engine; // for flushing the cache
    struct peaks peaks;
    double memory_bytes; // of the stage
};

// Both take a struct replay, and wait. The first puts memory and caches as a launch must find them.
int replay_restore(void *replay);
int replay_launch(void *replay);

struct replay_steps {
    const char *progress; // what it is doing, as "sampling stalls"

    // In a worker. `prepare` may run while another source has the GPU, so it launches nothing.
    // `take_gpu` is optional, and runs before any kernel's code is loaded.
    void (*before_driver)(void); // optional
    int (*prepare)(const struct gathering *gathering);
    int (*take_gpu)(const struct gathering *gathering);
    int (*measure)(struct replay *replay, FILE *reply);

    // In the parent, with what `measure` wrote.
    void (*keep)(struct evidence *evidence, const char *reply, size_t bytes);
};

// These serve as a counter_source's two functions. They also fill in the card's peaks.
void *replays_start(const struct gathering *gathering, const struct replay_steps *steps);
void replays_collect(const struct gathering *gathering, void *state);
