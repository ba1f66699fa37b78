#include "trace/finish.h"

#include "trace/graph_estimates.h"
#include "trace/lost_launches.h"
#include "trace/operator_ranges.h"
#include "trace/sort.h"

// How long the trace must last to hold a span.
static int64_t needed_end_ns(const struct trace *trace, const struct span *span) {
    return trace->clipped ? MIN(span->start_ns + 1, span->end_ns) : span->end_ns;
}

static void sort_list(struct trace *trace, enum span_list list) {
    struct span *spans = trace->lists[list];
    uint32_t **sets = &trace->attribute_sets[list];
    while (*sets && arrlenu(*sets) < arrlenu(spans))
        arrput(*sets, NO_ATTRIBUTES);

    spans_sort(spans, *sets, arrlenu(spans));
    if (arrlen(spans))
        trace_add_run(trace, spans[0].start_ns, needed_end_ns(trace, spans));
}

// Makes every time count from the start of the run.
static void move_origin(struct trace *trace) {
    int64_t origin_ns = trace->start_ns, end_ns = trace->end_ns;
    if (trace->clipped)
        origin_ns = MIN(origin_ns, trace->start_unix_ns);

    for (enum span_list list = 0; list < LIST_COUNT; list++) {
        struct span *spans = trace->lists[list];
        for (size_t i = 0, count = arrlenu(spans); i < count; i++) {
            end_ns = MAX(end_ns, needed_end_ns(trace, &spans[i]));
            spans[i].start_ns -= origin_ns;
            spans[i].end_ns -= origin_ns;
        }
    }
    FOR_EACH (process, trace->processes)
        process->last_ns = MAX(process->last_ns, origin_ns) - origin_ns;

    trace->start_unix_ns = origin_ns;
    trace->start_ns -= origin_ns;
    trace->end_ns = end_ns - origin_ns;
    memory_move_origin(trace->memory, origin_ns, trace->end_ns);
}

static void compact_list(struct trace *trace, enum span_list list) {
    struct span *spans = trace->lists[list];
    uint32_t *sets = trace->attribute_sets[list];
    size_t kept = 0;
    for (size_t i = 0, count = arrlenu(spans); i < count; i++) {
        if (span_is_dropped(&spans[i]))
            continue;
        if (sets)
            sets[kept] = sets[i];
        spans[kept++] = spans[i];
    }

    arrsetlen(trace->lists[list], kept);
    if (sets)
        arrsetlen(trace->attribute_sets[list], kept);
}

// The runtime's time already holds that of the driver calls that it makes.
static void remove_inner_calls(struct trace *trace) {
    // For each thread, when its runtime calls so far have all ended.
    AUTO_FREE int64_t *runtime_end_ns = XCNEWVEC(int64_t, arrlenu(trace->threads));
    bool dropped = false;
    FOR_EACH (call, trace->calls) {
        const struct site *site = site_of(trace, call);
        int64_t *end_ns = &runtime_end_ns[site->thread];
        if (site->kind == SITE_RUNTIME_CALL) {
            *end_ns = MAX(*end_ns, call->end_ns);
        } else if (site->kind == SITE_DRIVER_CALL && call->start_ns < *end_ns &&
                   call->end_ns <= *end_ns) {
            span_drop(call);
            dropped = true;
        }
    }

    if (dropped)
        compact_list(trace, LIST_CALLS);
}

// `slots` is a hash table of indices into trace->calls, with open addressing and double hashing.
// This gives the slot that holds, or would hold, the call with the span's process and correlation.
//
// Correlations count upwards, and are looked up in about that order. So only a correlation's high
// part is hashed, and its low part is added as it is: each run of neighbours then lies side by
// side, and most look-ups hit the cache. The step is odd, and so reaches every slot.
static uint32_t *find_slot(const struct trace *trace, uint32_t *slots, size_t mask,
                           const struct span *span) {
    enum { RUN = 4096 };
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint32_t process = site_of(trace, span)->process;
    uint64_t hash = ((uint64_t)process << 32 | span->correlation / RUN) * golden_ratio;
    size_t step = (hash >> 20 & mask) | 1;

    for (size_t at = (hash >> 36) + span->correlation % RUN;; at += step) {
        uint32_t *slot = &slots[at & mask];
        if (*slot == NO_INDEX)
            return slot;
        const struct span *call = &trace->calls[*slot];
        if (call->correlation == span->correlation && site_of(trace, call)->process == process)
            return slot;
    }
}

static void fill_with_no_index(uint32_t **indices, size_t count) {
    arrsetlen(*indices, count);
    if (count)
        memset(*indices, 0xff, count * sizeof **indices);
}

static void link_work_to_calls(struct trace *trace) {
    size_t capacity = 16;
    while (capacity < arrlenu(trace->calls) * 3 / 2 + 1)
        capacity *= 2;
    AUTO_ARRAY uint32_t *slots = NULL;
    fill_with_no_index(&slots, capacity);
    fill_with_no_index(&trace->call_of_work, arrlenu(trace->work));
    fill_with_no_index(&trace->work_of_call, arrlenu(trace->calls));

    // Of several calls with one correlation, the first counts.
    FOR_EACH (call, trace->calls) {
        uint32_t *slot = find_slot(trace, slots, capacity - 1, call);
        *slot = MIN(*slot, (uint32_t)(call - trace->calls));
    }

    FOR_EACH (work, trace->work) {
        if (!work->correlation)
            continue;
        uint32_t call = *find_slot(trace, slots, capacity - 1, work);
        trace->call_of_work[work - trace->work] = call;
        if (call != NO_INDEX)
            trace->work_of_call[call] = (uint32_t)(work - trace->work);
    }
}

static void complete_graphs(struct trace *trace) {
    if (restore_lost_launches(trace))
        sort_list(trace, LIST_WORK);
    estimate_graph_nodes(trace);
    compact_list(trace, LIST_WORK);
    sort_list(trace, LIST_WORK);
}

void trace_finish(struct trace *trace) {
    trace_intern(trace, ""); // so that even an empty trace has string 0
    for (enum span_list list = 0; list < LIST_COUNT; list++)
        sort_list(trace, list);
    if (trace_has_whole_graphs(trace))
        complete_graphs(trace);
    move_origin(trace);
    remove_inner_calls(trace);
    stacks_from_operator_ranges(trace);
    link_work_to_calls(trace);
}

void trace_remove_dropped(struct trace *trace) {
    for (enum span_list list = 0; list < LIST_COUNT; list++)
        compact_list(trace, list);
    link_work_to_calls(trace);
}
