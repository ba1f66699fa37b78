// The tracer's cost goes with the host's speed, so it is taken as a share of the recorded times.
// docs/figures.md has the measurements.
#include "report/run/tracer_cost.h"

#include "trace/stacks.h"

enum { MAX_FOR_LAUNCH_NS = 3000, FOR_GRAPH_NODE_NS = 930, MAX_FOR_OPERATORS_NS = 20000 };
enum { FOR_OTHER_CALL_NS = 500, FOR_WAIT_NS = 1000, MIN_GRAPH_LAUNCH_NS = 5000 };

// Recording a launch is a third of the call. CUPTI also prepares each node of a graph there.
static int64_t launch_cost_ns(const struct span *call, uint32_t work_count) {
    if (work_count > 1)
        return MAX(
            MIN((int64_t)work_count * FOR_GRAPH_NODE_NS, duration_ns(call) - MIN_GRAPH_LAUNCH_NS),
            0);
    return work_count ? MIN(duration_ns(call) / 3, MAX_FOR_LAUNCH_NS) : 0;
}

// Between two launches, a framework runs operators that launch nothing, and makes calls that are
// not recorded. The tracer sees all of those too, which is a fifth of that time. A call that
// launches nothing is cheap to record.
static int64_t host_cost_ns(const struct trace *trace, const struct edge *edge) {
    if (span_operator(trace, edge->span))
        return MIN(edge->lag_ns / 5, MAX_FOR_OPERATORS_NS);
    return work_of(trace, edge->span) ? 0 : MIN(edge->lag_ns / 2, FOR_OTHER_CALL_NS);
}

int64_t *untraced_lags(const struct run *run) {
    const struct trace *trace = run->trace;
    AUTO_FREE uint32_t *work_counts = XCNEWVEC(uint32_t, arrlenu(trace->calls));
    FOR_EACH (edge, run->graph.edges)
        if (edge->kind == EDGE_WORK && call_of(trace, edge->span))
            work_counts[call_of(trace, edge->span) - trace->calls]++;

    int64_t *lags_ns = graph_lags(&run->graph);
    FOR_EACH (edge, run->graph.edges) {
        const struct span *call = call_behind(trace, edge->span);
        int64_t cost_ns = 0;
        if (call && (edge->kind == EDGE_CALL || edge->kind == EDGE_LAUNCH))
            cost_ns = launch_cost_ns(call, work_counts[call - trace->calls]);
        else if (call == edge->span && edge->kind == EDGE_HOST)
            cost_ns = host_cost_ns(trace, edge);
        else if (edge->kind == EDGE_WAIT)
            cost_ns = FOR_WAIT_NS;
        lags_ns[edge - run->graph.edges] -= MAX(MIN(cost_ns, edge->lag_ns), 0);
    }
    return lags_ns;
}
