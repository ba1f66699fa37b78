// Calls that should return at once, but waited for room in a stream's queue.
//
// By itself that costs nothing, since the GPU is busy. It matters if the host had other work to do
// meanwhile, or if the program's own events fill the queue that they are there to watch.
#include "base/text.h"
#include "report/report.h"
#include "trace/calls.h"

enum { MIN_COST_NS = 2000000 };

struct queue {
    int64_t launches;
    int64_t events;          // less those that only make one stream wait for another
    const struct span *last; // of the work in it
};

// What the process had queued when a call returned. The trace does not hold that, so this goes back
// through the calls until it meets one whose work had started by then.
static struct queue queue_after(const struct trace *trace, const struct span *blocked) {
    struct queue queue = {0};
    for (ptrdiff_t i = blocked - trace->calls; i >= 0; i--) {
        const struct span *call = &trace->calls[i], *work = work_of(trace, call);
        if (site_of(trace, call)->process != site_of(trace, blocked)->process)
            continue;
        if (work && work->start_ns <= blocked->end_ns)
            break;

        queue.launches += work != NULL;
        queue.events += call_is(trace, call, CALL_RECORDS_EVENT);
        queue.events -= call_is(trace, call, CALL_ORDERS_STREAMS);
        if (!queue.last)
            queue.last = work;
    }
    return queue;
}

void queue_full_rule(const struct run *run, struct advice **list) {
    struct advice advice = {.rule = "queue-full"};
    FOR_EACH (edge, run->graph.edges) {
        if (edge->kind != EDGE_QUEUE || !starts_in(edge->span, run->step_calls))
            continue;
        shorten(&advice.edits, run, edge, EDGE_CUT);
        advice.cost_ns += scaled_up(run, duration_ns(edge->span));
        advice.place = edge->span;
    }

    struct queue queue = advice.place ? queue_after(run->trace, advice.place) : (struct queue){0};
    if (run->trace->sparse || advice.cost_ns < MIN_COST_NS || !queue.last) {
        arrfree(advice.edits);
        return;
    }

    const char *fix =
        "The host had other work to do meanwhile: do that first, or in another thread.";
    if (2 * queue.events >= queue.launches) {
        advice.kind = ADVICE_ON_TIMING;
        fix = "The events between them take room too, and a timer on the host now sees the GPU's "
              "pace. Record fewer events, or wait on one every few hundred launches.";
    }
    advise(list, advice, label_of(run->trace, queue.last),
           "%s launches were waiting for the GPU, so their queue was full, and calls that usually "
           "return at once blocked the host for %s. %s",
           format_count(queue.launches).text, format_ns((double)advice.cost_ns).text, fix);
}
