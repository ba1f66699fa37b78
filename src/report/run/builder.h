// What the parts of dependencies_of() share while they build a graph.
#pragma once

#include "report/run/graph.h"
#include "report/run/roles.h"

// The GPU's clock is only fitted to the host's, so an effect can seem to precede its cause.
enum { CLOCK_SLACK_NS = 20000 };

// The work of one process in order of end. Both are stb_ds arrays.
struct endings {
    const struct span **work;
    int64_t *end_ns;
};

struct builder {
    const struct trace *trace;
    const struct roles *roles;
    struct graph graph;

    // The graph has two points for each span in these stretches of trace->calls and trace->work.
    size_t first_call, end_call, first_work, end_work;
    int64_t from_ns, to_ns;
    struct endings *endings; // for each process
    bool *follows_event;     // for each call: its thread has just made a stream wait for an event
};

// Sets up everything but the edges.
struct builder builder_for(const struct trace *trace, const struct roles *roles, int64_t from_ns,
                           int64_t to_ns);
// Frees all but the graph.
void builder_clear(struct builder *builder);

// The point at which a span starts. It ends at the next.
static inline uint32_t call_point(const struct builder *builder, const struct span *call) {
    return (uint32_t)(1 + 2 * ((size_t)(call - builder->trace->calls) - builder->first_call));
}

static inline uint32_t work_point(const struct builder *builder, const struct span *work) {
    size_t calls = builder->end_call - builder->first_call;
    return (uint32_t)(1 +
                      2 * (calls + (size_t)(work - builder->trace->work) - builder->first_work));
}

// The time that was recorded from one point to another.
static inline int64_t recorded_between(const struct builder *builder, uint32_t from, uint32_t to) {
    return builder->graph.recorded_ns[to] - builder->graph.recorded_ns[from];
}

// A point that is neither the start nor the end of a span.
uint32_t add_point(struct builder *builder, int64_t time_ns);

// The edge's lag is the recorded time between its points, but at most `max_ns`.
void add_edge(struct builder *builder, enum edge_kind kind, const struct span *span, uint32_t from,
              uint32_t to, int64_t max_ns);
#define AS_RECORDED INT64_MAX

// Whether a span of trace->work, or NULL, is in the graph.
bool holds_work(const struct builder *builder, const struct span *work);
// How much of a process's work in the graph had ended by this time.
size_t ended_by(const struct builder *builder, uint32_t process, int64_t time_ns);
// Of a process's work that was launched before `launched_before_ns`, and not in the stream
// `other_than`, the last to end by `time_ns`; NULL if there is none near.
const struct span *last_to_end(const struct builder *builder, uint32_t process, int64_t time_ns,
                               int64_t launched_before_ns, uint32_t other_than);

// Whether a call cannot return until its own copy is done.
bool waits_for_own_copy(const struct builder *builder, const struct span *call);

// A thread that makes no call for this long may be waiting for something.
enum { MIN_SILENCE_NS = 100000 };

struct silence {
    const struct span *before, *after; // the thread's calls
    const struct span *called_back;    // its process's last work that a callback follows, or NULL
    int64_t others_last_ns;            // when another thread last made a call in that time
    bool computes;                     // the thread launches kernels, and so is no helper
};

// If the thread slept until a callback woke it, adds the edges into its next call and returns true.
bool add_waking_edges(struct builder *builder, const struct silence *silence);

// host_edges.c and work_edges.c, in the order in which they must be called.
void add_host_edges(struct builder *builder);
void add_work_edges(struct builder *builder);
