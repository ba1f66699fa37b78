#include "report/run/graph.h"

enum visit { UNSEEN, OPEN, DONE };

// The edges into each point, as linked lists of their indices.
struct incoming {
    uint32_t *first; // for each point
    uint32_t *next;  // for each edge
};

// A search in depth, backwards along the edges, with a stack of its own since a chain can be as
// long as the run. An edge is written once its source is done. If the source is still open, the
// edge closes a cycle, which only wrong timestamps or a wrong guess can cause.
static void visit(const struct graph *graph, struct incoming *incoming, uint8_t *visits,
                  uint32_t **stack, struct edge **sorted) {
    while (arrlen(*stack)) {
        uint32_t point = arrlast(*stack), index = incoming->first[point];
        visits[point] = OPEN;
        if (index == NO_INDEX) {
            visits[arrpop(*stack)] = DONE;
            continue;
        }

        const struct edge *edge = &graph->edges[index];
        if (visits[edge->from] == UNSEEN) {
            arrput(*stack, edge->from);
            continue;
        }
        if (visits[edge->from] == DONE)
            arrput(*sorted, *edge);
        incoming->first[point] = incoming->next[index];
    }
}

void graph_finish(struct graph *graph) {
    uint32_t points = (uint32_t)arrlenu(graph->recorded_ns), edges = arrlenu(graph->edges);
    AUTO_FREE uint32_t *first = XNEWVEC(uint32_t, points);
    AUTO_FREE uint32_t *next = XNEWVEC(uint32_t, edges);
    memset(first, 0xff, points * sizeof *first);
    for (uint32_t i = edges; i-- > 0;) {
        next[i] = first[graph->edges[i].to];
        first[graph->edges[i].to] = i;
    }

    AUTO_FREE uint8_t *visits = XCNEWVEC(uint8_t, points);
    AUTO_ARRAY uint32_t *stack = NULL;
    struct edge *sorted = NULL;
    arrsetcap(sorted, edges);
    for (uint32_t point = 0; point < points; point++) {
        if (visits[point] != UNSEEN)
            continue;
        arrput(stack, point);
        visit(graph, &(struct incoming){.first = first, .next = next}, visits, &stack, &sorted);
    }

    arrfree(graph->edges);
    graph->edges = sorted;
}

void graph_clear(struct graph *graph) {
    arrfree(graph->recorded_ns);
    arrfree(graph->edges);
    arrfree(graph->wakings);
}

int64_t *graph_lags(const struct graph *graph) {
    int64_t *lags_ns = XNEWVEC(int64_t, arrlenu(graph->edges));
    FOR_EACH (edge, graph->edges)
        lags_ns[edge - graph->edges] = edge->lag_ns;
    return lags_ns;
}

// Returns the last point. `reasons` is NULL, or gets the edge that decided each point's time.
static uint32_t place_points(const struct graph *graph, const int64_t *lags_ns, int64_t *times_ns,
                             const struct edge **reasons) {
    for (size_t point = 0; point < arrlenu(graph->recorded_ns); point++)
        times_ns[point] = graph->recorded_ns[ORIGIN];

    uint32_t last = ORIGIN;
    for (size_t i = 0, count = arrlenu(graph->edges); i < count; i++) {
        const struct edge *edge = &graph->edges[i];
        int64_t time_ns = times_ns[edge->from] + lags_ns[i];
        if (time_ns <= times_ns[edge->to])
            continue;

        times_ns[edge->to] = time_ns;
        if (reasons)
            reasons[edge->to] = edge;
        if (time_ns > times_ns[last])
            last = edge->to;
    }
    return last;
}

int64_t *graph_replay_points(const struct graph *graph, const int64_t *lags_ns) {
    int64_t *times_ns = XNEWVEC(int64_t, arrlenu(graph->recorded_ns));
    place_points(graph, lags_ns, times_ns, NULL);
    return times_ns;
}

const struct edge **graph_critical_path(const struct graph *graph) {
    size_t points = arrlenu(graph->recorded_ns);
    AUTO_FREE int64_t *lags_ns = graph_lags(graph);
    AUTO_FREE int64_t *times_ns = XNEWVEC(int64_t, points);
    AUTO_FREE const struct edge **reasons = XCNEWVEC(const struct edge *, points);
    uint32_t last = place_points(graph, lags_ns, times_ns, reasons);

    const struct edge **path = NULL;
    for (const struct edge *edge = reasons[last]; edge; edge = reasons[edge->from])
        arrput(path, edge);
    return path;
}

int64_t edge_ns_between(const struct graph *graph, const struct edge *edge, int64_t from_ns,
                        int64_t to_ns) {
    int64_t end_ns = graph->recorded_ns[edge->to];
    return MAX(MIN(end_ns, to_ns) - MAX(end_ns - edge->lag_ns, from_ns), 0);
}
