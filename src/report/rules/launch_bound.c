// Many kernels so short that the GPU waits for the host to launch the next.
#include "base/text.h"
#include "report/busy.h"
#include "report/report.h"
#include "trace/calls.h"
#include "trace/stacks.h"

enum { MAX_KERNEL_NS = 20000, MIN_COUNT = 200 };
// A graph also saves a framework's own pauses, as before a backward pass. A longer one is a stall.
enum { MAX_PAUSE_NS = 1000000 };

// The calls that a CUDA graph could stand in for. A graph cannot hold a wait for the GPU or a
// stall, so those cut a thread's launches into bursts. The first launches of each burst stay, to
// pay for launching the graph.
struct bursts {
    const struct span *first; // of the calls that `replaceable` tells of
    size_t count;
    bool *replaceable;
};

// JAX sends each scalar of an expression by itself, which jit makes a constant.
static bool moves_data(const struct site *work) {
    enum { MAX_SCALAR_BYTES = 16 };
    return site_is_download(work) || (site_is_upload(work) && work->bytes > MAX_SCALAR_BYTES);
}

static bool ends_burst(const struct run *run, const struct span *call) {
    const struct span *work = work_of(run->trace, call);
    return call_is(run->trace, call, CALL_SYNCHRONISES | CALL_ALLOCATES | CALL_FREES) ||
           duration_ns(call) >= MAX_PAUSE_NS || (work && moves_data(site_of(run->trace, work)));
}

static void bursts_clear(struct bursts *bursts) {
    free(bursts->replaceable);
}

static struct bursts bursts_of(const struct run *run) {
    enum { KEPT_LAUNCHES = 2 };
    const struct trace *trace = run->trace;
    struct stretch calls = replayed_part(run, run->step_calls);
    size_t first = first_span_from(trace->calls, calls.from_ns);
    struct bursts bursts = {.count = first_span_from(trace->calls, calls.to_ns) - first};
    bursts.first = bursts.count ? &trace->calls[first] : NULL;
    bursts.replaceable = XCNEWVEC(bool, bursts.count);

    AUTO_FREE int64_t *launches = XCNEWVEC(int64_t, arrlenu(trace->threads));
    AUTO_FREE int64_t *last_ns = XCNEWVEC(int64_t, arrlenu(trace->threads));
    for (size_t i = 0; i < bursts.count; i++) {
        const struct span *call = &bursts.first[i];
        uint32_t thread = site_of(trace, call)->thread;
        bool ends = ends_burst(run, call);
        if (ends || call->start_ns - last_ns[thread] >= MAX_PAUSE_NS)
            launches[thread] = 0;

        bursts.replaceable[i] = launches[thread] >= KEPT_LAUNCHES;
        launches[thread] += !ends && work_of(trace, call);
        last_ns[thread] = call->end_ns;
    }
    return bursts;
}

// Takes a call, or work. Work whose call is unknown is taken to be in a burst.
static bool is_replaceable(const struct run *run, const struct bursts *bursts,
                           const struct span *span) {
    const struct span *call = call_behind(run->trace, span);
    if (!call)
        return starts_in(span, run->step_work);
    return bursts->count && call >= bursts->first && call < bursts->first + bursts->count &&
           bursts->replaceable[call - bursts->first];
}

// Whether the GPU was idle for `gap_ns` because this work had not been launched yet.
static bool waited_for_launch(const struct span *work, const struct span *call, int64_t gap_ns) {
    // Work that starts within PROMPT_NS of its launch met an empty queue. A gap over MAX_GAP_NS is
    // the host doing something else. The GPU itself leaves gaps of less than OWN_GAP_NS.
    enum { PROMPT_NS = 20000, MAX_GAP_NS = 200000, OWN_GAP_NS = 2000 };
    if (!gap_ns || gap_ns > MAX_GAP_NS)
        return false;
    if (!call)
        return gap_ns >= OWN_GAP_NS;
    return work->start_ns - call->end_ns <= PROMPT_NS;
}

struct starved_kernels {
    int64_t count, run_ns, gap_ns;
    int64_t recurrent; // those of PyTorch's RNN, LSTM and GRU layers
    uint32_t commonest;
    int64_t all_ns, graph_nodes; // of all work
};

static struct starved_kernels find_starved(const struct run *run, const struct bursts *bursts) {
    const struct trace *trace = run->trace;
    AUTO_FREE struct gpu_clock *clocks = XCNEWVEC(struct gpu_clock, arrlenu(trace->gpus));
    AUTO_FREE int64_t *counts = XCNEWVEC(int64_t, trace_string_count(trace));
    struct stretch stretch = replayed_part(run, run->step_work);
    struct starved_kernels starved = {0};
    FOR_EACH_IN (work, trace->work, stretch) {
        const struct site *site = site_of(trace, work);
        int64_t gap_ns = idle_before(&clocks[site->gpu], work);
        starved.all_ns += duration_ns(work);
        starved.graph_nodes += site->graph != 0;
        if (site->kind != SITE_KERNEL || site->graph || duration_ns(work) > MAX_KERNEL_NS ||
            !waited_for_launch(work, call_of(trace, work), gap_ns) ||
            !is_replaceable(run, bursts, work))
            continue;

        starved.count++;
        starved.recurrent += starts_with(
            trace_string(trace, span_frame(trace, work)->operator_name), "aten::_cudnn_rnn");
        starved.run_ns += duration_ns(work);
        starved.gap_ns += gap_ns;
        if (++counts[site->label] > counts[starved.commonest])
            starved.commonest = site->label;
    }
    return starved;
}

static struct lag_edit *as_graphs(const struct run *run, const struct bursts *bursts) {
    enum { GAP_IN_GRAPH_NS = 50 };
    struct lag_edit *edits = NULL;
    FOR_EACH (edge, run->graph.edges) {
        if (!is_replaceable(run, bursts, edge->span))
            continue;
        if (edge->kind == EDGE_WAIT && !run->computes[site_of(run->trace, edge->span)->thread])
            shorten(&edits, run, edge, EDGE_CUT);
        else if (edge->kind == EDGE_STREAM)
            shorten(&edits, run, edge, GAP_IN_GRAPH_NS);
        else if (edge->kind == EDGE_CALL || edge->kind == EDGE_LAUNCH ||
                 (edge->kind == EDGE_HOST && edge->lag_ns < MAX_PAUSE_NS))
            shorten(&edits, run, edge, 0);
    }
    return edits;
}

static const char *fix_for(const struct starved_kernels *starved) {
    if (2 * starved->recurrent > starved->count)
        return "Replay them as a CUDA graph: wrap the model in torch.cuda.make_graphed_callables. "
               "They are a recurrent layer's, which torch.compile leaves as it is.";
    return "Replay them as a CUDA graph, or fuse them; in PyTorch, "
           "torch.compile(mode=\"reduce-overhead\") does both, and so does jax.jit.";
}

void launch_bound_rule(const struct run *run, struct advice **list) {
    if (run->trace->sparse)
        return;

    __attribute__((cleanup(bursts_clear))) struct bursts bursts = bursts_of(run);

    // A graph would take a little off any loop. It is advised where the gaps are a main cost, and
    // the program does not already launch most of its work that way.
    struct starved_kernels starved = find_starved(run, &bursts);
    if (scaled_up(run, starved.count) < MIN_COUNT || 4 * starved.gap_ns < starved.all_ns ||
        starved.graph_nodes > starved.count)
        return;

    struct advice advice = {.rule = "launch-bound",
                            .cost_ns = scaled_up(run, starved.gap_ns),
                            .edits = as_graphs(run, &bursts),
                            // Without a loop, only a part of these launches can be repeats.
                            .min_share = steps_are_loop(&run->steps) ? 0 : 0.1};
    advise(list, advice, trace_string(run->trace, starved.commonest),
           "%s kernels ran for %s each, and before each the GPU waited %s for the host to launch "
           "it. %s",
           format_count(scaled_up(run, starved.count)).text,
           format_ns((double)starved.run_ns / (double)starved.count).text,
           format_ns((double)starved.gap_ns / (double)starved.count).text, fix_for(&starved));
}
