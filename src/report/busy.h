// How the GPUs' time was spent.
#pragma once

#include "trace/trace.h"

struct work_total {
    int64_t count, sum_ns;
};

struct gpu_usage {
    int64_t busy_ns;            // some work ran; summed over GPUs
    int64_t kernel_ns, copy_ns; // sums of durations; copies include memsets
    int64_t kernels, copies;
    int64_t first_ns, last_ns;                 // of the kernels
    int gpus;                                  // that did any work
    struct work_total whole_graphs, estimates; // see enum work_basis
};

struct gpu_usage usage_of(const struct trace *trace);
// Adds one for each process to an stb_ds array. `gpus` is not set.
void usage_add_processes(const struct trace *trace, struct gpu_usage **usages);

static inline void work_total_add(struct work_total *total, struct work_total more) {
    total->count += more.count;
    total->sum_ns += more.sum_ns;
}

// For a walk through trace->work in order, with one of these for each GPU, starting as zeros.
struct gpu_clock {
    bool started;
    int64_t busy_until_ns;
};

// How long the GPU had been idle when this work began; 0 for its first work.
int64_t idle_before(struct gpu_clock *clock, const struct span *work);
