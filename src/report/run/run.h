// One model of a run, on which its findings, its steps table and its answers to "what if" rest.
#pragma once

#include "report/busy.h"
#include "report/run/collectives.h"
#include "report/run/graph.h"
#include "report/run/parts.h"
#include "report/run/steps.h"

struct run {
    const struct trace *trace;
    struct roles roles;
    struct steps steps;
    struct gpu_usage usage;
    struct gpu_usage *process_usages; // an stb_ds array
    // That of all ranks. It is another run only if this one has a sample of them: see job/job.h.
    const struct run *whole;
    struct stretch active;                // from the first launch to the end of the last work
    struct stretch step_work, step_calls; // in which the steps' work and calls start
    struct parts parts;                   // of all steps together

    // The rest is set by run_prepare_replay().
    bool can_replay;
    struct collectives collectives;
    bool *computes; // for each thread: it launches kernels, and so is no mere helper that copies
    struct rank_times *rank_times; // for each of roles.ranks
    // In which the work starts that rules judge. That is the steps', unless the GPU is busy outside
    // them for longer than they take: then it is all.
    struct stretch judged;
    // The graph of a large trace holds only a sample of it. `scale` turns a time or a
    // count in the sample into one for the run.
    struct graph graph;
    struct stretch replayed;
    double scale;
};

#define AUTO_RUN __attribute__((cleanup(run_clear)))

// `run` starts as all zeros, and the trace must outlast it. See steps_find() for `step_range`.
int run_open(const struct trace *trace, const char *step_range, struct run *run);
// Does nothing the second time.
void run_prepare_replay(struct run *run);
void run_clear(struct run *run);

// The time before the first step, warm-up included.
static inline int64_t start_up_ns(const struct run *run) {
    return MAX(run->step_work.from_ns - run->trace->start_ns, 0);
}

// How much sooner the whole run would end with one set of lags than with another.
int64_t run_saving_ns(const struct run *run, const int64_t *before_ns, const int64_t *after_ns);

// The median time that a step would take with these lags.
int64_t run_step_ns(const struct run *run, const int64_t *lags_ns);

// The part of a stretch that is in the graph.
struct stretch replayed_part(const struct run *run, struct stretch stretch);
// A count or time in the graph, scaled to the whole run.
int64_t scaled_up(const struct run *run, int64_t value);
// Takes a call, or work.
bool is_in_steps(const struct run *run, const struct span *span);
// How much of an edge's lag lies in the steps. It suits the edges of calls and of work alike.
int64_t edge_ns_in_steps(const struct run *run, const struct edge *edge);
// Whether an edge is the duration of a judged kernel that computes.
bool is_judged_compute(const struct run *run, const struct edge *edge);
// Host code between two calls that takes this long is a stall, and no longer the cost of launching.
int64_t min_stall_ns(const struct run *run);
