#include "trace/lost_launches.h"

// Both are entries of stb_ds hash maps, whose keys hold a process in their high half.
struct recorded_launch {
    uint64_t key;      // with the correlation
    struct span value; // the work of it that ends last
};

struct launched_graph {
    uint64_t key;             // with the number that its calls have for it
    int64_t busy_until_ns;    // by its last recorded launch
    const struct span **lost; // an stb_ds array: the calls since then
};

static uint64_t key_of(const struct site *site, uint32_t number) {
    return (uint64_t)site->process << 32 | number;
}

static struct recorded_launch *recorded_launches(const struct trace *trace) {
    struct recorded_launch *launches = NULL;
    FOR_EACH (work, trace->work) {
        const struct site *site = site_of(trace, work);
        uint64_t key = key_of(site, work->correlation);
        if (site->graph && work->end_ns >= hmget(launches, key).end_ns)
            hmput(launches, key, *work);
    }
    return launches;
}

// `next` is work of the launch that followed them. If that is a node, they are soon nodes too.
static void restore(struct trace *trace, struct launched_graph *graph, struct span next) {
    struct site site = *site_of(trace, &next);
    site.basis = BASIS_WHOLE_GRAPH;
    arrput(trace->sites, site);

    FOR_EACH (call, graph->lost) {
        int64_t start_ns = MIN(MAX((*call)->start_ns, graph->busy_until_ns), next.start_ns);
        trace_add_span(trace, (struct span){.start_ns = start_ns,
                                            .end_ns = start_ns,
                                            .correlation = (*call)->correlation,
                                            .site = (uint32_t)arrlenu(trace->sites) - 1});
    }

    // Their records came without times, as those of work that never ended do.
    int64_t *unfinished = &trace->processes[site.process].unfinished;
    *unfinished -= MIN(*unfinished, arrlen(graph->lost));
    arrfree(graph->lost);
}

bool restore_lost_launches(struct trace *trace) {
    size_t work_count = arrlenu(trace->work);
    struct recorded_launch *launches = recorded_launches(trace);
    struct launched_graph *graphs = NULL;
    FOR_EACH (call, trace->calls) {
        const struct site *site = site_of(trace, call);
        uint64_t key = key_of(site, site->graph);
        if (!site->graph)
            continue;
        if (hmgeti(graphs, key) < 0)
            hmputs(graphs, (struct launched_graph){.key = key});

        struct launched_graph *graph = hmgetp(graphs, key);
        const struct recorded_launch *launch =
            hmgetp_null(launches, key_of(site, call->correlation));
        if (!launch) {
            arrput(graph->lost, call);
            continue;
        }

        if (graph->lost)
            restore(trace, graph, launch->value);
        graph->busy_until_ns = launch->value.end_ns;
    }

    for (ptrdiff_t i = 0; i < hmlen(graphs); i++)
        arrfree(graphs[i].lost);
    hmfree(graphs);
    hmfree(launches);
    return arrlenu(trace->work) > work_count;
}
