// Puts a trace's spans in order, and links GPU work to the calls that caused it.
#include "trace/sort.h"
#include "trace/trace.h"

// The runtime's time already holds that of the driver calls that it makes.
static void drop_inner_calls(struct trace *trace) {
    AUTO_FREE struct span *outer = XCNEWVEC(struct span, arrlenu(trace->threads));
    size_t kept = 0;
    FOR_EACH (call, trace->calls) {
        const struct site *site = site_of(trace, call);
        struct span *around = &outer[site->thread];
        if (site->kind == SITE_DRIVER_CALL && call->start_ns < around->end_ns &&
            call->end_ns <= around->end_ns)
            continue;
        if (site->kind == SITE_RUNTIME_CALL && call->end_ns > around->end_ns)
            *around = *call;
        trace->calls[kept++] = *call;
    }
    arrsetlen(trace->calls, kept);
}

// The slot that holds, or would hold, the call with this span's process and correlation. Runs of
// correlations stay side by side, since they are looked up in about the order of their numbers.
static uint32_t *find_slot(const struct trace *trace, uint32_t *slots, size_t mask,
                           const struct span *span) {
    enum { RUN = 4096 };
    uint32_t process = site_of(trace, span)->process;
    uint64_t mixed = ((uint64_t)process << 32 | span->correlation / RUN) * 0x9e3779b97f4a7c15;
    size_t step = (mixed >> 20 & mask) | 1;
    for (size_t at = (mixed >> 36) + span->correlation % RUN;; at += step) {
        uint32_t *slot = &slots[at & mask];
        if (*slot == NO_INDEX || (trace->calls[*slot].correlation == span->correlation &&
                                  site_of(trace, &trace->calls[*slot])->process == process))
            return slot;
    }
}

static void reset_indices(uint32_t **indices, size_t count) {
    arrsetlen(*indices, count);
    if (count)
        memset(*indices, 0xff, count * sizeof **indices);
}

void trace_link(struct trace *trace) {
    size_t capacity = 16;
    while (capacity < arrlenu(trace->calls) * 3 / 2 + 1)
        capacity *= 2;
    AUTO_ARRAY uint32_t *slots = NULL;
    reset_indices(&slots, capacity);
    reset_indices(&trace->call_of_work, arrlenu(trace->work));
    reset_indices(&trace->work_of_call, arrlenu(trace->calls));
    FOR_EACH (call, trace->calls) {
        uint32_t *slot = find_slot(trace, slots, capacity - 1, call);
        *slot = MIN(*slot, (uint32_t)(call - trace->calls));
    }
    FOR_EACH (work, trace->work) {
        uint32_t call = work->correlation ? *find_slot(trace, slots, capacity - 1, work) : NO_INDEX;
        trace->call_of_work[work - trace->work] = call;
        if (call != NO_INDEX)
            trace->work_of_call[call] = (uint32_t)(work - trace->work);
    }
}

void trace_finish(struct trace *trace) {
    trace_intern(trace, "");
    struct span **lists[] = SPAN_LISTS(trace);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct span *spans = *lists[i];
        spans_sort(spans, arrlenu(spans));
        if (arrlen(spans))
            trace_add_run(trace, spans[0].start_ns, spans[0].end_ns);
    }
    int64_t origin_ns = trace->start_ns;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH (span, *lists[i]) {
            trace->end_ns = MAX(trace->end_ns, span->end_ns);
            span->start_ns -= origin_ns;
            span->end_ns -= origin_ns;
        }
    }
    FOR_EACH (process, trace->processes)
        process->last_ns = MAX(process->last_ns, origin_ns) - origin_ns;
    trace->start_unix_ns = origin_ns;
    trace->end_ns -= origin_ns;
    trace->start_ns = 0;
    drop_inner_calls(trace);
    trace_link(trace);
}
