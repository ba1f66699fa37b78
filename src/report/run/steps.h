// A run as start-up, warm-up and steps. A program with no loop is one step.
//
// The host may be many steps ahead of the GPU, so a step has bounds on each. Its time is the GPU's:
// from the end of the step before to the end of its own last work.
#pragma once

#include "report/run/roles.h"
#include "trace/search.h"

struct steps {
    size_t count;         // without the warm-up; 0 if there was no GPU work
    size_t warm_up_count; // slow steps at the loop's start
    // stb_ds arrays, one longer than `count`: step N runs from element N to element N + 1.
    int64_t *gpu_bounds_ns, *host_bounds_ns;
    int64_t *warm_up_bounds_ns; // the same for the warm-up, on the GPU; NULL if there is none
    int64_t median_ns;
    int64_t spread_ns; // the median distance from the median
    int64_t deviation_ns;
};

// `range` names the NVTX range of a step, by name or glob, or is NULL to find the loop. Fails if no
// range matches.
int steps_find(const struct trace *trace, const struct roles *roles, const char *range,
               struct steps *steps);
void steps_clear(struct steps *steps);

static inline bool steps_are_loop(const struct steps *steps) {
    return steps->count > 1;
}

static inline int64_t step_ns(const struct steps *steps, size_t step) {
    return steps->gpu_bounds_ns[step + 1] - steps->gpu_bounds_ns[step];
}

// The step that the host is in at that time, counted from 1; 0 before the first.
static inline size_t host_step_at(const struct steps *steps, int64_t time_ns) {
    return times_until(steps->host_bounds_ns, steps->count, time_ns);
}

// The time of all steps together.
static inline int64_t steady_ns(const struct steps *steps) {
    return steps->count ? steps->gpu_bounds_ns[steps->count] - steps->gpu_bounds_ns[0] : 0;
}

// Whether it took far longer than the others.
bool step_is_odd(const struct steps *steps, size_t step);

// When a piece of work was asked for: the start of its call, or its own if it has none.
int64_t launched_ns(const struct trace *trace, const struct span *work);
// From the first launch to the end of the last work.
struct stretch active_stretch(const struct trace *trace);
