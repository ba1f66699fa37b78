#include "report/run/builder.h"

#include "report/run/steps.h"
#include "trace/search.h"

// The driver moves managed memory while a kernel runs, so that time is in the kernel's already.
bool holds_work(const struct builder *builder, const struct span *work) {
    const struct trace *trace = builder->trace;
    if (!work || site_is_migration(site_of(trace, work)))
        return false;

    size_t index = (size_t)(work - trace->work);
    const struct span *cause = call_of(trace, work) ? call_of(trace, work) : work;
    return index >= builder->first_work && index < builder->end_work &&
           cause->start_ns >= builder->from_ns && cause->start_ns < builder->to_ns;
}

static void find_stretches(struct builder *builder) {
    const struct trace *trace = builder->trace;
    builder->first_call = first_span_from(trace->calls, builder->from_ns);
    builder->end_call = first_span_from(trace->calls, builder->to_ns);
    builder->first_work = first_span_from(trace->work, builder->from_ns);
    builder->end_work = first_span_from(trace->work, builder->to_ns);

    // The calls' work may run long after them. If all of it does, what lies before is left out.
    size_t first_launched = SIZE_MAX;
    for (size_t i = builder->first_call; i < builder->end_call; i++) {
        if (trace->work_of_call[i] == NO_INDEX)
            continue;
        first_launched = MIN(first_launched, trace->work_of_call[i]);
        builder->end_work = MAX(builder->end_work, trace->work_of_call[i] + (size_t)1);
    }
    while (first_launched != SIZE_MAX && builder->first_work < first_launched &&
           !holds_work(builder, &trace->work[builder->first_work]))
        builder->first_work++;
}

static void add_points(struct graph *graph, const struct span *spans, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        arrput(graph->recorded_ns, spans[i].start_ns);
        arrput(graph->recorded_ns, spans[i].end_ns);
    }
}

static int compare_ends(const void *first, const void *second) {
    const struct span *a = *(const struct span *const *)first;
    const struct span *b = *(const struct span *const *)second;
    return a->end_ns != b->end_ns ? COMPARE(a->end_ns, b->end_ns) : COMPARE(a, b);
}

static void sort_endings(struct builder *builder) {
    const struct trace *trace = builder->trace;
    for (size_t i = builder->first_work; i < builder->end_work; i++) {
        const struct span *work = &trace->work[i];
        if (holds_work(builder, work))
            arrput(builder->endings[site_of(trace, work)->process].work, work);
    }

    for (ptrdiff_t i = 0; i < arrlen(trace->processes); i++) {
        struct endings *endings = &builder->endings[i];
        SORT_ARRAY(endings->work, compare_ends);
        FOR_EACH (work, endings->work)
            arrput(endings->end_ns, (*work)->end_ns);
    }
}

struct builder builder_for(const struct trace *trace, const struct roles *roles, int64_t from_ns,
                           int64_t to_ns) {
    struct builder builder = {.trace = trace, .roles = roles, .from_ns = from_ns, .to_ns = to_ns};
    find_stretches(&builder);

    arrput(builder.graph.recorded_ns, from_ns);
    add_points(&builder.graph, trace->calls, builder.first_call, builder.end_call);
    add_points(&builder.graph, trace->work, builder.first_work, builder.end_work);

    builder.follows_event = XCNEWVEC(bool, builder.end_call - builder.first_call);
    builder.endings = XCNEWVEC(struct endings, arrlenu(trace->processes));
    sort_endings(&builder);
    return builder;
}

void builder_clear(struct builder *builder) {
    for (ptrdiff_t i = 0; i < arrlen(builder->trace->processes); i++) {
        arrfree(builder->endings[i].work);
        arrfree(builder->endings[i].end_ns);
    }
    free(builder->endings);
    free(builder->follows_event);
}

uint32_t add_point(struct builder *builder, int64_t time_ns) {
    arrput(builder->graph.recorded_ns, time_ns);
    return (uint32_t)arrlen(builder->graph.recorded_ns) - 1;
}

void add_edge(struct builder *builder, enum edge_kind kind, const struct span *span, uint32_t from,
              uint32_t to, int64_t max_ns) {
    int64_t lag_ns = MIN(recorded_between(builder, from, to), max_ns);
    struct edge edge = {.from = from, .to = to, .lag_ns = lag_ns, .span = span, .kind = kind};
    arrput(builder->graph.edges, edge);
}

size_t ended_by(const struct builder *builder, uint32_t process, int64_t time_ns) {
    const struct endings *endings = &builder->endings[process];
    return times_until(endings->end_ns, arrlenu(endings->end_ns), time_ns);
}

const struct span *last_to_end(const struct builder *builder, uint32_t process, int64_t time_ns,
                               int64_t launched_before_ns, uint32_t other_than) {
    enum { MAX_TRIED = 32 };
    size_t count = ended_by(builder, process, time_ns);
    for (size_t tried = 1; tried <= MIN(count, MAX_TRIED); tried++) {
        const struct span *work = builder->endings[process].work[count - tried];
        if (role_of(builder->roles, work)->stream != other_than &&
            launched_ns(builder->trace, work) < launched_before_ns)
            return work;
    }
    return NULL;
}

// The driver takes a small upload into a buffer of its own, and returns at once.
bool waits_for_own_copy(const struct builder *builder, const struct span *call) {
    const uint64_t max_buffered_bytes = 64 * KIB;
    const struct span *work = work_of(builder->trace, call);
    if (!holds_work(builder, work) || work->start_ns >= call->end_ns)
        return false;

    const struct site *copy = site_of(builder->trace, work);
    if (!site_is_host_copy(copy) || copy->graph)
        return false;
    if (site_is_pageable(copy))
        return site_is_download(copy) || copy->bytes > max_buffered_bytes;
    return call_is(builder->trace, call, CALL_WAITS_FOR_COPY);
}
