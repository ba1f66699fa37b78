#include "report/timers.h"

#include "trace/calls.h"

// A thread that records this many events and reads none uses them to order streams.
enum { MAX_UNREAD = 1 << 16 };

// What a thread had done when it recorded an event.
struct recorded_event {
    const struct span *record;
    const struct span *launch; // its last call that caused GPU work
    const struct span *sync;   // a synchronisation since that, and since the event before
    int64_t launches;          // since the start of the trace
};

struct thread_timers {
    struct recorded_event next; // what an event would hold if it were recorded now
    struct recorded_event *unread;
};

static void record_event(struct thread_timers *thread, const struct span *call) {
    if (arrlen(thread->unread) == MAX_UNREAD)
        arrdeln(thread->unread, 0, MAX_UNREAD / 2);

    thread->next.record = call;
    arrput(thread->unread, thread->next);
    thread->next.sync = NULL;
}

static void read_pair(struct thread_timers *thread, struct timer **timers) {
    if (arrlen(thread->unread) < 2)
        return;

    struct recorded_event stop = arrpop(thread->unread);
    struct recorded_event start = arrpop(thread->unread);
    struct timer timer = {
        .start = start.record,
        .stop = stop.record,
        .launch = stop.launch,
        .sync = stop.sync,
        .launches = stop.launches - start.launches,
    };
    if (timer.launches > 0)
        arrput(*timers, timer);
}

struct timer *timers_of(const struct trace *trace) {
    struct timer *timers = NULL;
    AUTO_FREE struct thread_timers *threads =
        XCNEWVEC(struct thread_timers, arrlenu(trace->threads));
    FOR_EACH (call, trace->calls) {
        const struct site *site = site_of(trace, call);
        struct thread_timers *thread = &threads[site->thread];
        if (work_of(trace, call)) {
            thread->next.launch = call;
            thread->next.sync = NULL;
            thread->next.launches++;
        } else if (site->traits & (CALL_WAITS_FOR_DEVICE | CALL_WAITS_FOR_STREAM)) {
            thread->next.sync = call;
        } else if (site->traits & CALL_RECORDS_EVENT) {
            record_event(thread, call);
        } else if (site->traits & CALL_READS_EVENTS) {
            read_pair(thread, &timers);
        }
    }

    for (ptrdiff_t i = 0; i < arrlen(trace->threads); i++)
        arrfree(threads[i].unread);
    return timers;
}
