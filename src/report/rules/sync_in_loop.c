// A loop that keeps stopping until the GPU is done, which leaves the GPU with nothing queued.
#include "base/text.h"
#include "report/report.h"
#include "trace/calls.h"
#include "trace/samples.h"

// Waiting for a larger copy is the business of the rules about copies.
enum { MAX_SMALL_BYTES = 256 << 10, MIN_STOPS = 8 };

enum stop_kind { READ_BACK, UPLOAD, BARE_WAIT, STOP_KIND_COUNT, NO_STOP = STOP_KIND_COUNT };

static const struct {
    const char *action, *fix;
} wording[STOP_KIND_COUNT] = {
    [READ_BACK] =
        {"reads a small result back and waits for it",
         "In Python, .item(), float(), .cpu(), or printing or testing an array does that. Keep "
         "the values on the GPU, and read them back together and seldom."},
    [UPLOAD] = {"sends a little data to the GPU and waits for it",
                "Make the data on the GPU, send it once before the loop, or copy it from pinned "
                "memory without waiting (in PyTorch, non_blocking=True)."},
    [BARE_WAIT] = {"waits for the GPU",
                   "Work in one stream runs in order anyway: synchronise only where the host needs "
                   "a result."},
};

// One place where a thread stopped: a wait, or several with no work launched between them.
struct stop {
    enum stop_kind kind;
    const struct span *call;     // its first
    const struct waking *waking; // if it made no call; then `call` is the one that follows
    size_t step;
    bool last_in_step; // of its kind and process
};

struct thread_state {
    const struct span *launch; // its last call that caused work
    uint32_t stop;             // since that call, counted from 1; or 0
};

struct stops {
    struct stop *all;  // an stb_ds array
    size_t first_call; // the index of the call at which `of_call` starts
    uint32_t *of_call; // an stb_ds array: the stop that each call is part of, from 1; or 0
    const struct waking *wakings; // those of the graph that are still to come
    size_t waking_count;
};

static enum stop_kind kind_after(const struct site *work) {
    if (!site_is_host_copy(work))
        return BARE_WAIT;
    if (work->bytes > MAX_SMALL_BYTES)
        return NO_STOP;
    return site_is_download(work) ? READ_BACK : UPLOAD;
}

// An upload that waits for itself leaves the GPU its queue.
static bool waits(const struct trace *trace, const struct span *call) {
    const struct span *work = work_of(trace, call);
    return call_waits(trace, call) && (!work || site_is_download(site_of(trace, work)));
}

// Returns the number of the stop that ends with this call, or 0.
static uint32_t add_waking(const struct run *run, const struct span *call,
                           const struct span *launch, struct stops *stops) {
    for (; stops->waking_count && stops->wakings->after < call; stops->waking_count--)
        stops->wakings++;
    if (!launch || !stops->waking_count || stops->wakings->after != call)
        return 0;

    struct stop stop = {.kind = kind_after(site_of(run->trace, stops->wakings->work)),
                        .call = call,
                        .waking = stops->wakings,
                        .step = host_step_at(&run->steps, launch->start_ns)};
    arrput(stops->all, stop);
    return (uint32_t)arrlen(stops->all);
}

static void add_call(const struct run *run, const struct span *call, struct thread_state *thread,
                     struct stops *stops) {
    const struct trace *trace = run->trace;
    uint32_t woken_from = add_waking(run, call, thread->launch, stops);
    if (work_of(trace, call))
        *thread = (struct thread_state){.launch = call};
    // A program that times its work with events has to wait for them.
    if (site_of(trace, call)->traits & CALL_READS_EVENTS && thread->stop)
        stops->all[thread->stop - 1].kind = NO_STOP;

    arrput(stops->of_call, woken_from);
    if (!thread->launch || !waits(trace, call))
        return;

    if (!thread->stop) {
        struct stop stop = {
            .kind = kind_after(site_of(trace, work_of(trace, thread->launch))),
            .call = call,
            .step = host_step_at(&run->steps, thread->launch->start_ns),
        };
        arrput(stops->all, stop);
        thread->stop = (uint32_t)arrlen(stops->all);
        if (stop.kind != BARE_WAIT) // the copy goes with it
            stops->of_call[(size_t)(thread->launch - trace->calls) - stops->first_call] =
                thread->stop;
    }
    arrlast(stops->of_call) = thread->stop;
}

static void mark_last_in_step(const struct trace *trace, struct stop *stops) {
    AUTO_FREE const struct stop **later =
        XCNEWVEC(const struct stop *, arrlenu(trace->processes) * (STOP_KIND_COUNT + 1));
    for (ptrdiff_t i = arrlen(stops) - 1; i >= 0; i--) {
        struct stop *stop = &stops[i];
        const struct stop **next =
            &later[site_of(trace, stop->call)->process * (STOP_KIND_COUNT + 1) + stop->kind];
        stop->last_in_step = !*next || (*next)->step != stop->step;
        *next = stop;
    }
}

static struct stops stops_of(const struct run *run) {
    const struct trace *trace = run->trace;
    struct stretch calls = replayed_part(run, run->step_calls);
    struct stops stops = {.first_call = first_span_from(trace->calls, calls.from_ns),
                          .wakings = run->graph.wakings,
                          .waking_count = arrlenu(run->graph.wakings)};
    AUTO_FREE struct thread_state *threads = XCNEWVEC(struct thread_state, arrlenu(trace->threads));
    FOR_EACH_IN (call, trace->calls, calls)
        add_call(run, call, &threads[site_of(trace, call)->thread], &stops);

    mark_last_in_step(trace, stops.all);
    return stops;
}

// Takes a call, or work. NULL if it is no part of a stop.
static const struct stop *stop_of(const struct trace *trace, const struct stops *stops,
                                  const struct span *span) {
    const struct span *call = call_behind(trace, span);
    size_t index = call ? (size_t)(call - trace->calls) - stops->first_call : SIZE_MAX;
    if (index >= arrlenu(stops->of_call) || !stops->of_call[index])
        return NULL;
    return &stops->all[stops->of_call[index] - 1];
}

static struct stretch sleep_of(const struct waking *waking) {
    return (struct stretch){waking->before->end_ns, waking->after->start_ns};
}

// A wait that makes no call has its line from samples. NULL if there are none.
static const struct span *sampled_place(const struct trace *trace, const struct stops *stops,
                                        enum stop_kind kind) {
    AUTO_SAMPLED_LINES struct sampled_lines lines = {0};
    FOR_EACH (stop, stops->all)
        if (stop->waking && stop->kind == kind)
            sampled_lines_add(&lines, trace, site_of(trace, stop->call)->thread,
                              sleep_of(stop->waking).from_ns, stop->waking->work->end_ns);
    const struct sampled_line *top = sampled_lines_top(&lines);
    return top ? top->sample : NULL;
}

static void remove_stops(const struct run *run, const struct stops *stops, enum stop_kind kind,
                         bool keep_last, struct advice *advice) {
    FOR_EACH (edge, run->graph.edges) {
        const struct stop *stop = stop_of(run->trace, stops, edge->span);
        if (!stop || stop->kind != kind || (keep_last && stop->last_in_step))
            continue;

        if (edge->kind == EDGE_WAIT)
            shorten(&advice->edits, run, edge, EDGE_CUT);
        else if (edge->kind != EDGE_HOST && !stop->waking)
            shorten(&advice->edits, run, edge, 0);
        if (edge->kind == EDGE_CALL)
            advice->cost_ns += scaled_up(run, stop->waking ? length_ns(sleep_of(stop->waking))
                                                           : duration_ns(edge->span));
    }
}

// A single stop in a step is what most healthy loops have, to give a result or above all to take a
// batch. So it must cost far more to be worth a finding. And without it, any slow host code would
// be hidden, but there the fault is that code's: other rules come first, and an odd step counts for
// nothing.
static void limit_single_stop(const struct run *run, enum stop_kind kind, int64_t count,
                              struct advice *advice) {
    advice->min_share = kind == UPLOAD ? 0.2 : 0.1;
    advice->turn = TURN_LAST;

    int64_t steps = (int64_t)run->steps.count;
    int64_t busy_ns = steady_ns(&run->steps) - run->parts.idle_ns;
    if (2 * count > steps)
        advice->max_saving_ns = MAX(steps * run->steps.median_ns - busy_ns, 1);
}

// Several stops in a step can become one. But nobody needs results a thousand times a second, so
// from shorter steps they all go.
static void report(const struct run *run, const struct stops *stops, enum stop_kind kind,
                   struct advice **list) {
    int64_t count = 0, steps = 0;
    const struct stop *example = NULL;
    FOR_EACH (stop, stops->all) {
        if (stop->kind != kind)
            continue;
        count++;
        steps += stop->last_in_step;
        example = stop;
    }
    if (!example || scaled_up(run, count) < MIN_STOPS)
        return;

    bool several = 2 * count >= 3 * steps;
    struct advice advice = {.rule = "sync-in-loop"};
    if (example->waking)
        advice.place = sampled_place(run->trace, stops, kind);
    if (!several)
        limit_single_stop(run, kind, scaled_up(run, count), &advice);
    remove_stops(run, stops, kind, several && run->steps.median_ns >= MILLISECOND_NS, &advice);

    int64_t each = (count + steps / 2) / steps;
    AUTO_FREE char *often =
        xasprintf("%s times%s", format_count(several ? each : scaled_up(run, count)).text,
                  several && steps_are_loop(&run->steps) ? " a step" : "");
    advise(list, advice,
           label_of(run->trace, example->waking ? example->waking->work : example->call),
           "The host %s %s, and each time the GPU runs out of work. %s", wording[kind].action,
           often, wording[kind].fix);
}

void sync_in_loop_rule(const struct run *run, struct advice **list) {
    if (run->trace->sparse)
        return;

    struct stops stops = stops_of(run);
    for (enum stop_kind kind = 0; kind < STOP_KIND_COUNT; kind++)
        report(run, &stops, kind, list);
    arrfree(stops.all);
    arrfree(stops.of_call);
}
