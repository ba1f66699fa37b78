#include "report/run/target.h"

#include "report/filter.h"
#include "trace/stacks.h"

#include <fnmatch.h>

static const struct {
    const char *word, *table;
} kinds[TARGET_KIND_COUNT] = {
    [TARGET_KERNEL] = {"kernel", "cuda_gpu_kern_sum"},
    [TARGET_OPERATOR] = {"op", "op_sum"},
    [TARGET_LINE] = {"line", "line_sum,idle_sum"},
    [TARGET_RANGE] = {"range", "nvtx_sum"},
};

enum target_kind target_kind_named(const char *word, size_t length) {
    enum target_kind kind = 0;
    while (kind < TARGET_KIND_COUNT && !in_word_list(kinds[kind].word, word, length))
        kind++;
    return kind;
}

const char *target_table(enum target_kind kind) {
    return kinds[kind].table;
}

static bool frame_matches(const struct target *target, const struct frame *frame) {
    const struct trace *trace = target->run->trace;
    if (target->kind == TARGET_OPERATOR)
        return frame->operator_name &&
               fnmatch(target->name, trace_string(trace, frame->operator_name), 0) == 0;

    // The file's folders may be left out.
    AUTO_FREE char *place = xasprintf("/%s:%u", trace_string(trace, frame->file), frame->line);
    AUTO_FREE char *pattern = concat("*/", target->name, NULL);
    return frame->line && fnmatch(pattern, place, 0) == 0;
}

// A frame's parent comes before it.
static void pick_frames(struct target *target) {
    const struct trace *trace = target->run->trace;
    target->frames = XCNEWVEC(bool, arrlenu(trace->frames) + 1);
    for (ptrdiff_t i = 1; i < arrlen(trace->frames); i++)
        target->frames[i] =
            target->frames[trace->frames[i].parent] || frame_matches(target, &trace->frames[i]);
}

static void pick_ranges(struct target *target) {
    const struct trace *trace = target->run->trace;
    target->coverage = coverage_of(trace);
    target->covered = XCNEWVEC(struct span *, target->coverage.group_count);
    FOR_EACH (range, trace->ranges) {
        if (!target->sites[range->site])
            continue;

        struct thread_groups groups = groups_covered_by(&target->coverage, range);
        for (size_t i = 0; i < groups.count; i++) {
            struct span **covered = &target->covered[groups.numbers[i]];
            if (*covered && range->start_ns <= arrlast(*covered).end_ns)
                arrlast(*covered).end_ns = MAX(arrlast(*covered).end_ns, range->end_ns);
            else
                arrput(*covered, *range);
        }
    }
}

struct target target_of(const struct run *run, enum target_kind kind, const char *name) {
    struct target target = {.run = run, .kind = kind, .name = name};
    if (kind == TARGET_OPERATOR || kind == TARGET_LINE)
        pick_frames(&target);
    else
        target.sites = sites_named(run->trace, name,
                                   kind == TARGET_KERNEL ? KIND(KERNEL) : KIND(PUSH) | KIND(START));
    if (kind == TARGET_RANGE)
        pick_ranges(&target);
    return target;
}

void target_clear(struct target *target) {
    for (size_t i = 0; i < target->coverage.group_count; i++)
        arrfree(target->covered[i]);
    free(target->covered);
    coverage_clear(&target->coverage);
    free(target->sites);
    free(target->frames);
}

// How much of a stretch of the call's thread lies in the ranges.
static int64_t covered_ns(const struct target *target, const struct span *call,
                          struct stretch stretch) {
    struct thread_groups groups = groups_holding(&target->coverage, call);
    int64_t sum_ns = 0;
    for (size_t i = 0; i < groups.count; i++) {
        const struct span *ranges = target->covered[groups.numbers[i]];
        for (size_t at = first_span_from(ranges, stretch.to_ns);
             at-- > 0 && ranges[at].end_ns > stretch.from_ns;)
            sum_ns +=
                MIN(ranges[at].end_ns, stretch.to_ns) - MAX(ranges[at].start_ns, stretch.from_ns);
    }
    return MIN(sum_ns, length_ns(stretch));
}

// How much of a stretch of the call's thread was sampled with the line on the stack.
static int64_t sampled_ns(const struct target *target, const struct span *call,
                          struct stretch stretch) {
    const struct trace *trace = target->run->trace;
    int64_t sum_ns = 0;
    FOR_EACH_IN (sample, trace->samples, stretch)
        if (site_of(trace, sample)->thread == site_of(trace, call)->thread &&
            target->frames[span_stack(trace, sample)])
            sum_ns += MIN(sample->end_ns, stretch.to_ns) - sample->start_ns;
    return sum_ns;
}

static bool stack_matches(const struct target *target, const struct span *span) {
    const struct trace *trace = target->run->trace;
    if (target->frames[span_stack(trace, span)])
        return true;

    uint32_t name = target->kind == TARGET_OPERATOR ? span_operator(trace, span) : 0;
    return name && fnmatch(target->name, trace_string(trace, name), 0) == 0;
}

bool target_holds(const struct target *target, const struct span *span) {
    const struct trace *trace = target->run->trace;
    bool is_work = site_is_work(site_of(trace, span));
    if (target->kind == TARGET_KERNEL) {
        // A graph is launched whether or not it holds this kernel.
        const struct span *work = is_work ? span : work_of(trace, span);
        return work && target->sites[work->site] && (is_work || !site_of(trace, work)->graph);
    }
    if (target->kind != TARGET_RANGE)
        return stack_matches(target, span);

    const struct span *call = call_behind(trace, span);
    return call && covered_ns(target, call, (struct stretch){call->start_ns, call->start_ns + 1});
}

int64_t target_host_ns(const struct target *target, const struct edge *edge) {
    const struct span *call = edge->span;
    if (site_is_work(site_of(target->run->trace, call)))
        return 0;

    int64_t from_ns = MAX(call->start_ns - edge->lag_ns, target->run->step_calls.from_ns);
    struct stretch before = {MIN(from_ns, call->start_ns), call->start_ns};
    if (target->kind == TARGET_LINE)
        return sampled_ns(target, call, before);
    return target->kind == TARGET_RANGE ? covered_ns(target, call, before) : 0;
}
