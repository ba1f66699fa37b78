// A run as a graph of what waited for what, and its replay with other durations.
//
// A point is a moment, such as the start of a call or the end of a kernel. An edge says that one
// point comes at least some lag after another. In a replay, each point comes as early as its edges
// allow. The lags are chosen so that an unchanged replay gives the times that were recorded.
#pragma once

#include "trace/trace.h"

// The comments say what an edge's span is, and from where to where the edge leads.
enum edge_kind {
    EDGE_HOST,  // a call: the host code before it. Or work whose call is unknown: the gap before it
    EDGE_CALL,  // a call: from its start to its end, without any waiting
    EDGE_WAIT,  // a call: from the end of work that it waits for, to its own end
    EDGE_QUEUE, // the same, if it waits only for room in the queue of launches
    EDGE_LAUNCH, // work: from the start of its call to its own
    EDGE_STREAM, // work: from the end of other work that it follows, to its own start
    EDGE_WORK,   // work: from its start to its end. Of a collective, the transfer alone
    EDGE_ARRIVE, // a collective's kernel: from its start to the start of the transfer
    EDGE_ORDER,  // any span: it keeps two points in order, and stands for no activity
};

struct edge {
    uint32_t from, to;
    int64_t lag_ns;
    const struct span *span;
    enum edge_kind kind;
};

// A thread that waited for work without any call, until a callback woke it.
struct waking {
    const struct span *before, *after; // its calls; the EDGE_WAIT is that of the second
    const struct span *work;
};

// From the end of work until a thread that slept on it goes on, on a quiet machine.
enum { WAKING_NS = 300000 };

// No point comes before this one.
enum { ORIGIN = 0 };

// Starts as all zeros. All are stb_ds arrays.
struct graph {
    int64_t *recorded_ns;   // of each point
    struct edge *edges;     // after graph_finish(), those into a point come before those out of it
    struct waking *wakings; // in order of time
};

// As a lag, it takes an edge away.
#define EDGE_CUT (INT64_MIN / 4)

// Sorts the edges, once all are there. An edge that would close a cycle is left out.
void graph_finish(struct graph *graph);
void graph_clear(struct graph *graph);

// A copy of each edge's lag, which the caller changes and frees.
int64_t *graph_lags(const struct graph *graph);
// When each point would come with these lags. The caller frees the array.
int64_t *graph_replay_points(const struct graph *graph, const int64_t *lags_ns);

// The chain of edges that decides when the recorded run ends, from last to first, as an stb_ds
// array. Only what is on it can shorten the run.
const struct edge **graph_critical_path(const struct graph *graph);

// How much of an edge's lag, which is taken to end at its point, lies between two times.
int64_t edge_ns_between(const struct graph *graph, const struct edge *edge, int64_t from_ns,
                        int64_t to_ns);
