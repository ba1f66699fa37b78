#include "trace/graph_estimates.h"

#include "trace/finish.h"

// A file of a few kilobytes must not ask for all memory. Launches beyond this stay whole.
enum { MAX_ESTIMATES = 100000000 };

// A launch that was recorded by node.
struct model_launch {
    uint64_t key; // its process and graph
    uint32_t correlation;
    uint32_t *nodes; // an stb_ds array of indices into trace->work, in order

    // Where each node starts: after how much time in which some node ran, and how much
    // in which none did. NULL until they are needed.
    struct node_place {
        int64_t busy_ns, gaps_ns;
    } * starts;
    int64_t busy_ns, gaps_ns;

    int64_t last_whole_ns; // of a graph that has no such launch
};

struct estimator {
    struct trace *trace;
    struct model_launch *models; // an stb_ds hash map
    uint32_t *estimated_sites;   // for each site, its twin; 0 if it has none yet
    int64_t room;
};

static uint64_t key_of(const struct site *site) {
    return (uint64_t)site->process << 32 | site->graph;
}

// Valid until the next call.
static struct model_launch *model_for(struct estimator *estimator, const struct span *work) {
    uint64_t key = key_of(site_of(estimator->trace, work));
    if (hmgeti(estimator->models, key) < 0)
        hmputs(estimator->models, (struct model_launch){.key = key});
    return hmgetp(estimator->models, key);
}

// Launches of one graph never overlap.
static void add_node(struct estimator *estimator, uint32_t index) {
    const struct span *node = &estimator->trace->work[index];
    struct model_launch *model = model_for(estimator, node);
    if (model->correlation != node->correlation) {
        model->correlation = node->correlation;
        arrfree(model->nodes);
    }
    arrput(model->nodes, index);
    arrfree(model->starts);
}

static void place_nodes(const struct trace *trace, struct model_launch *model) {
    int64_t first_ns = trace->work[model->nodes[0]].start_ns, until_ns = first_ns, gaps_ns = 0;
    FOR_EACH (index, model->nodes) {
        const struct span *node = &trace->work[*index];
        gaps_ns += MAX(node->start_ns - until_ns, 0);
        until_ns = MAX(until_ns, node->end_ns);
        struct node_place start = {node->start_ns - first_ns - gaps_ns, gaps_ns};
        arrput(model->starts, start);
    }

    model->gaps_ns = gaps_ns;
    model->busy_ns = until_ns - first_ns - gaps_ns;
}

static uint32_t estimated_site(struct estimator *estimator, uint32_t measured) {
    struct trace *trace = estimator->trace;
    if (!estimator->estimated_sites[measured]) {
        struct site twin = trace->sites[measured];
        twin.basis = BASIS_ESTIMATED;
        estimator->estimated_sites[measured] = (uint32_t)arrlenu(trace->sites);
        arrput(trace->sites, twin);
    }
    return estimator->estimated_sites[measured];
}

// The share `part` of `whole`, applied to a time.
static int64_t scaled(int64_t time_ns, int64_t part, int64_t whole) {
    return whole ? (int64_t)((__int128)time_ns * part / whole) : 0;
}

// In a shorter launch the gaps give way first, and only then do the nodes shrink. In a longer one
// the nodes grow.
static void add_estimates(struct estimator *estimator, const struct model_launch *model,
                          struct span launch) {
    struct trace *trace = estimator->trace;
    if (!duration_ns(&launch)) // its end is not known
        launch.end_ns += model->busy_ns + model->gaps_ns;
    int64_t gaps_ns = MIN(MAX(duration_ns(&launch) - model->busy_ns, 0), model->gaps_ns);
    int64_t busy_ns = duration_ns(&launch) - gaps_ns;

    for (size_t i = 0; i < arrlenu(model->nodes); i++) {
        uint32_t index = model->nodes[i];
        const uint32_t *sets = trace->attribute_sets[LIST_WORK];
        struct node_place place = model->starts[i];
        int64_t origin_ns = launch.start_ns + scaled(place.gaps_ns, gaps_ns, model->gaps_ns);
        int64_t until_ns = place.busy_ns + duration_ns(&trace->work[index]);

        struct span node = {.start_ns = origin_ns + scaled(place.busy_ns, busy_ns, model->busy_ns),
                            .end_ns = origin_ns + scaled(until_ns, busy_ns, model->busy_ns),
                            .correlation = launch.correlation,
                            .site = estimated_site(estimator, trace->work[index].site)};
        trace_add_span_with(trace, node, sets ? sets[index] : NO_ATTRIBUTES);
    }
}

// Without nodes to go by, a launch whose end is not known lasts as long as the one before.
static void keep_whole(struct estimator *estimator, struct model_launch *model,
                       struct span *launch) {
    if (!duration_ns(launch)) {
        launch->end_ns += model->last_whole_ns;
        launch->site = estimated_site(estimator, launch->site);
    }
    model->last_whole_ns = duration_ns(launch);
}

static void replace_launch(struct estimator *estimator, uint32_t index) {
    struct trace *trace = estimator->trace;
    struct model_launch *model = model_for(estimator, &trace->work[index]);
    if (!model->nodes || arrlen(model->nodes) > estimator->room) {
        keep_whole(estimator, model, &trace->work[index]);
        return;
    }

    if (!model->starts)
        place_nodes(trace, model);
    estimator->room -= arrlen(model->nodes);
    add_estimates(estimator, model, trace->work[index]);
    span_drop(&trace->work[index]);
}

bool trace_has_whole_graphs(const struct trace *trace) {
    FOR_EACH (site, trace->sites)
        if (site->basis == BASIS_WHOLE_GRAPH)
            return true;
    return false;
}

void estimate_graph_nodes(struct trace *trace) {
    AUTO_FREE uint32_t *twins = XCNEWVEC(uint32_t, arrlenu(trace->sites));
    struct estimator estimator = {.trace = trace, .estimated_sites = twins, .room = MAX_ESTIMATES};
    for (uint32_t i = 0, count = (uint32_t)arrlenu(trace->work); i < count; i++) {
        const struct site *site = site_of(trace, &trace->work[i]);
        if (site->basis == BASIS_WHOLE_GRAPH)
            replace_launch(&estimator, i);
        else if (site->graph && site->basis == BASIS_MEASURED)
            add_node(&estimator, i);
    }

    for (ptrdiff_t i = 0; i < hmlen(estimator.models); i++) {
        arrfree(estimator.models[i].nodes);
        arrfree(estimator.models[i].starts);
    }
    hmfree(estimator.models);
}
