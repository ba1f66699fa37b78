// How the GPUs' time was spent.
#pragma once

#include "trace/trace.h"

struct gpu_usage {
    int64_t busy_ns;            // some work ran; summed over GPUs
    int64_t kernel_ns, copy_ns; // sums of durations; copies include memsets
    int64_t kernels, copies;
    int64_t first_ns, last_ns; // of the kernels
    int gpus;                  // that did any work
};

struct gpu_usage usage_of(const struct trace *trace);
// Adds one for each process to an stb_ds array. `gpus` is not set.
void usage_add_processes(const struct trace *trace, struct gpu_usage **usages);

// For a walk through trace->work in order, with one of these for each GPU, starting as zeros.
struct gpu_clock {
    bool started;
    int64_t busy_until_ns;
};

// How long the GPU had been idle when this work began; 0 for its first work.
int64_t idle_before(struct gpu_clock *clock, const struct span *work);
