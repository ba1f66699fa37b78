// Finds out where a thread is while it gives the GPU nothing to do. A thread of the
// recorder's looks at those that have made no CUDA call for a while, and never stops them.
#pragma once

#include "inject/recorder/stacks.h"

#include <stdatomic.h>

// What one of the program's threads tells the sampler. It is never freed.
struct sampled_thread {
    _Atomic uint32_t id;            // the system's; 0 while this is free
    _Atomic int64_t quiet_since_ns; // when its last call returned; 0 inside a call
    const void *_Atomic stack;      // its stacks_thread()

    // The sampler's own.
    struct sampled_thread *next;
    int64_t looked_ns;
};

void sampler_start(void);
// The window opens or closes.
void sampler_switch(bool on);
// Needs the writer's lock.
void sampler_add(struct sampled_thread *thread);

static inline void sampler_note_call(struct sampled_thread *thread) {
    atomic_store_explicit(&thread->quiet_since_ns, 0, memory_order_relaxed);
}

static inline void sampler_note_return(struct sampled_thread *thread, int64_t time_ns) {
    atomic_store_explicit(&thread->stack, stacks_thread(), memory_order_relaxed);
    atomic_store_explicit(&thread->quiet_since_ns, time_ns, memory_order_relaxed);
}
