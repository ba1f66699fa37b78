#include "report/run/dependencies.h"

#include "report/run/builder.h"

static bool holds_collective(const struct builder *builder, const struct collective *collective) {
    for (size_t i = 0; i < collective->count; i++)
        if (!holds_work(builder, collective->kernels[i]))
            return false;
    return true;
}

// Two points of its own stand for the start and end of the transfer. Each rank's kernel leads to
// the first and follows the second. The kernels end together, so any difference between their ends
// is one between the ranks' clocks, and the lags take it out and put it back.
static void add_collective(struct builder *builder, const struct collective *collective,
                           bool *joined) {
    const struct span *shortest = collective->kernels[0];
    uint32_t start = add_point(builder, shortest->start_ns);
    uint32_t end = add_point(builder, shortest->end_ns);
    add_edge(builder, EDGE_WORK, shortest, start, end, AS_RECORDED);

    for (size_t i = 0; i < collective->count; i++) {
        const struct span *kernel = collective->kernels[i];
        uint32_t own = work_point(builder, kernel);
        add_edge(builder, EDGE_ARRIVE, kernel, own, start, shortest->end_ns - kernel->end_ns);
        add_edge(builder, EDGE_ORDER, kernel, end, own + 1, AS_RECORDED);
        joined[(size_t)(kernel - builder->trace->work) - builder->first_work] = true;
    }
}

static void add_durations(struct builder *builder, const struct collectives *collectives) {
    AUTO_FREE bool *joined = XCNEWVEC(bool, builder->end_work - builder->first_work);
    FOR_EACH (collective, collectives->all)
        if (holds_collective(builder, collective))
            add_collective(builder, collective, joined);

    for (size_t i = builder->first_work; i < builder->end_work; i++) {
        const struct span *work = &builder->trace->work[i];
        uint32_t start = work_point(builder, work);
        if (holds_work(builder, work) && !joined[i - builder->first_work])
            add_edge(builder, EDGE_WORK, work, start, start + 1, AS_RECORDED);
    }
}

struct graph dependencies_of(const struct trace *trace, const struct roles *roles,
                             const struct collectives *collectives, int64_t from_ns,
                             int64_t to_ns) {
    struct builder builder = builder_for(trace, roles, from_ns, to_ns);
    add_host_edges(&builder);
    add_work_edges(&builder);
    add_durations(&builder, collectives);
    builder_clear(&builder);

    graph_finish(&builder.graph);
    return builder.graph;
}
