// JAX waits for the GPU without a call: a callback wakes the thread. To read a result, it wakes a
// helper, which copies the result and then wakes the thread in the same way.
#include "report/run/builder.h"
#include "trace/search.h"
#include "trace/stacks.h"

// On a busy machine, waking and going on to the next call can take this long.
enum { SLOW_WAKING_NS = 1000000 };

// Whether samples show a thread at several places while some work ran.
static bool was_busy(const struct trace *trace, uint32_t thread, struct stretch silence,
                     const struct span *work) {
    const struct span *first = NULL;
    FOR_EACH_IN (sample, trace->samples, silence) {
        if (site_of(trace, sample)->thread != thread || sample->end_ns > work->end_ns)
            continue;
        if (first && span_stack(trace, sample) != span_stack(trace, first))
            return true;
        first = sample;
    }
    return false;
}

// Whether samples show a thread at one place for as long as some work ran, and elsewhere just
// after.
static bool stayed_until(const struct trace *trace, uint32_t thread, struct stretch silence,
                         const struct span *work) {
    const struct span *last = NULL;
    int count = 0;
    FOR_EACH_IN (sample, trace->samples, silence) {
        if (site_of(trace, sample)->thread != thread)
            continue;
        bool moved = last && span_stack(trace, sample) != span_stack(trace, last);
        if (moved || sample->end_ns > work->end_ns + WAKING_NS)
            return moved && count >= 2 && sample->end_ns > work->end_ns;
        last = sample;
        count++;
    }
    return false;
}

static bool slept_on_work(const struct trace *trace, const struct silence *silence) {
    const struct span *work = silence->called_back;
    struct stretch quiet = {silence->before->end_ns, silence->after->start_ns};
    if (!work || work->end_ns <= quiet.from_ns || work->end_ns > quiet.to_ns)
        return false;

    uint32_t thread = site_of(trace, silence->after)->thread;
    bool is_own = site_of(trace, call_of(trace, work))->thread == thread;
    if (!is_own && site_is_download(site_of(trace, work)))
        return true;
    if (silence->others_last_ns > work->end_ns + MIN_SILENCE_NS)
        return false;
    if (!silence->computes)
        return true;

    // It may as well have been busy, unless it went on just after the work ended.
    if (!is_own || work->end_ns - quiet.from_ns < MIN_SILENCE_NS)
        return false;
    return stayed_until(trace, thread, quiet, work) ||
           (quiet.to_ns - work->end_ns < SLOW_WAKING_NS && !was_busy(trace, thread, quiet, work));
}

// Most of a short delay after the work is waking, and most of a long one is the host's own code.
bool add_waking_edges(struct builder *builder, const struct silence *silence) {
    if (!slept_on_work(builder->trace, silence))
        return false;

    const struct span *call = silence->after, *work = silence->called_back;
    int64_t delay_ns = call->start_ns - work->end_ns;
    int64_t waking_ns = MAX(WAKING_NS, delay_ns < SLOW_WAKING_NS ? delay_ns * 3 / 4 : 0);
    uint32_t awake = add_point(builder, work->end_ns + MIN(delay_ns, waking_ns));
    add_edge(builder, EDGE_ORDER, call, call_point(builder, silence->before) + 1, awake, 0);
    add_edge(builder, EDGE_WAIT, call, work_point(builder, work) + 1, awake, AS_RECORDED);
    add_edge(builder, EDGE_HOST, call, awake, call_point(builder, call), AS_RECORDED);

    struct waking waking = {.before = silence->before, .after = call, .work = work};
    if (silence->computes)
        arrput(builder->graph.wakings, waking);
    return true;
}
