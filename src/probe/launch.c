// What launching an empty kernel costs, in a stream and in a graph, and what events add to it.
#include "measure/sampler.h"
#include "probe/probe.h"

#include <math.h>

enum { GATED_KERNELS = 128, BURST_KERNELS = 2048, EVENT_SAMPLES = 101 };

// Empty kernels, one after another.
struct launches {
    struct sampler *sampler;
    int count;
    CUgraphExec graph; // NULL launches them into the stream one by one
};

static int launch(CUstream stream, void *argument) {
    const struct launches *launches = argument;
    if (launches->graph)
        return CHECK_CU(cuGraphLaunch, launches->graph, stream);
    for (int i = 0; i < launches->count; i++)
        TRY(sampler_launch_empty(stream, launches->sampler));
    return STATUS_OK;
}

static int launch_and_wait(CUstream stream, void *argument) {
    TRY(launch(stream, argument));
    return probe_wait(stream, NULL);
}

static const struct launch_case {
    const char *name, *unit;
    int count;
    int (*timer)(struct prober *prober, struct timing_case work, struct timing *timing);
    timing_work *work, *before;
    const char *note;
} cases[] = {
    {"call", "ns", 1, probe_time_host, launch, probe_wait, "the host's time in it"},
    {"latency", "ns", 1, probe_time_host, launch_and_wait, NULL, "until the host sees the end"},
    {"interval", "ns", GATED_KERNELS, probe_time, launch, NULL, "between queued kernels"},
    {"rate", "1/s", BURST_KERNELS, probe_time_host, launch_and_wait, NULL, "kernels"},
};

static int measure_case(struct prober *prober, const struct launch_case *kind, bool in_graph) {
    struct launches launches = {engine_sampler(prober->engine), kind->count};
    if (in_graph)
        TRY(graph_of_chain(launches.sampler->empty, kind->count, &launches.graph));
    struct timing timing;
    int status =
        kind->timer(prober, (struct timing_case){kind->work, kind->before, &launches}, &timing);
    if (in_graph)
        CU(cuGraphExecDestroy, launches.graph);
    TRY(status);
    char name[64];
    snprintf(name, sizeof name, "%s %s", in_graph ? "graph" : "stream", kind->name);
    struct estimate value = same_text(kind->unit, "ns") ? per_item(&timing, kind->count)
                                                        : per_ns(&timing, 1e9 * kind->count);
    return probe_add(prober, (struct figure){name, kind->unit, value, .note = kind->note});
}

// Leaves the samples sorted.
static int sample_events(struct prober *prober, int kernels, bool gated, double *ns,
                         struct estimate *estimate) {
    struct launches launches = {engine_sampler(prober->engine), kernels};
    struct sample_plan plan = {prober->stream, .gate_ns = gated ? 100 * MILLISECOND_NS : 0};
    for (int i = 0; i < EVENT_SAMPLES; i++) {
        plan.shifted = gated && i % 2;
        struct sample_result result;
        TRY(sampler_take(launches.sampler, &(struct timing_case){launch, NULL, &launches}, &plan,
                         &result));
        ns[i] = result.ns;
    }
    *estimate = estimate_stepped_median(ns, EVENT_SAMPLES, launches.sampler->step_ns);
    return STATUS_OK;
}

static double least_step(const double *sorted, size_t count) {
    double least = INFINITY;
    for (size_t i = 1; i < count; i++)
        if (sorted[i] > sorted[i - 1])
            least = fmin(least, sorted[i] - sorted[i - 1]);
    return least;
}

static int measure_events(struct prober *prober) {
    double ns[EVENT_SAMPLES], own_ns;
    struct estimate pair, gated, plain;
    TRY(sample_events(prober, 0, true, ns, &pair));
    TRY(sample_events(prober, 1, true, ns, &gated));
    TRY(sample_events(prober, 1, false, ns, &plain));
    TRY(sampler_time_empty(engine_sampler(prober->engine), prober->stream, &own_ns));
    const struct figure figures[] = {
        {"event resolution", "ns", once(least_step(ns, EVENT_SAMPLES))},
        {"event pair", "ns", pair, .note = "with nothing between them"},
        {"event overhead", "ns", estimate_less(plain, own_ns),
         .note = "added to a kernel on an idle GPU"},
        {"event overhead, queued", "ns", estimate_less(gated, own_ns),
         .note = "added to a kernel that was waiting"},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        TRY(probe_add(prober, figures[i]));
    return STATUS_OK;
}

int probe_launch(struct prober *prober) {
    for (int in_graph = 0; in_graph < 2; in_graph++)
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            TRY(measure_case(prober, &cases[i], in_graph));
    return measure_events(prober);
}
