// What changed from one result to another.
#pragma once

#include "table/result.h"

struct comparison {
    size_t compared; // figures that both results have
    // By how much the first row, the worst change, is `slower`, as a fraction; 0 if none is.
    double worst_slowdown;
    size_t broken;   // kernels that had a time, and are now wrong or have failed
    char fault[256]; // why a new trace fails the gate whatever its times; empty if it does not
};

// Beside a trace's usual tables, these let it compare like with like.
#define COMPARED_TRACE_TABLES "cuda_gpu_kern_gb_sum nvtx_gpu_proj_sum"

// Adds `summary`, `changes` and, for traces and explanations, the tables that say why to `out`.
// Fails if the two are not of one kind.
int results_compare(const struct result *baseline, const struct result *current, struct result *out,
                    struct comparison *comparison);
