// Long gaps between the first kernel and the last, in which the host was busy outside CUDA.
#include "base/text.h"
#include "report/busy.h"
#include "report/report.h"

static const int64_t long_gap_ns = MILLISECOND_NS, least_cost_ns = 20 * MILLISECOND_NS;

struct gap {
    int64_t start_ns, end_ns, idle_ns;
    const struct span *next;
};

// Time in CUDA calls that begin in a gap, as for allocation or loading, belongs to other rules.
static int64_t time_in_calls(const struct trace *trace, const struct gap *gap) {
    ptrdiff_t low = 0, high = arrlen(trace->calls);
    while (low < high) {
        ptrdiff_t middle = low + (high - low) / 2;
        if (trace->calls[middle].start_ns < gap->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t sum_ns = 0, until_ns = gap->start_ns;
    for (; low < arrlen(trace->calls) && trace->calls[low].start_ns < gap->end_ns; low++) {
        const struct span *call = &trace->calls[low];
        int64_t end_ns = MIN(call->end_ns, gap->end_ns);
        if (site_of(trace, call)->process != site_of(trace, gap->next)->process)
            continue;
        sum_ns += MAX(end_ns - MAX(call->start_ns, until_ns), 0);
        until_ns = MAX(until_ns, end_ns);
    }
    return sum_ns;
}

// The shortest range that covers most of the gap.
static const struct span *range_over(const struct trace *trace, const struct gap *gap) {
    const struct span *found = NULL;
    FOR_EACH (range, trace->ranges) {
        int64_t shared_ns = MIN(range->end_ns, gap->end_ns) - MAX(range->start_ns, gap->start_ns);
        if (shared_ns > (gap->end_ns - gap->start_ns) / 2 &&
            site_of(trace, range)->process == site_of(trace, gap->next)->process &&
            (!found || duration_ns(range) < duration_ns(found)))
            found = range;
    }
    return found;
}

void gpu_idle_rule(const struct trace *trace, struct table *findings) {
    struct usage usage = usage_of(trace);
    if (trace->sparse || !usage.kernels)
        return;
    AUTO_FREE struct gpu_clock *clocks = XCNEWVEC(struct gpu_clock, arrlenu(trace->gpus));
    struct gap longest = {0};
    int64_t count = 0, cost_ns = 0, active_ns = usage.last_ns - usage.first_ns;
    FOR_EACH (work, trace->work) {
        int64_t gap_ns = idle_before(&clocks[site_of(trace, work)->gpu], work);
        struct gap gap = {work->start_ns - gap_ns, work->start_ns, 0, work};
        if (gap_ns < long_gap_ns || gap.start_ns < usage.first_ns || gap.end_ns > usage.last_ns)
            continue;
        gap.idle_ns = gap_ns - time_in_calls(trace, &gap);
        count++;
        cost_ns += gap.idle_ns;
        longest = gap.idle_ns > longest.idle_ns ? gap : longest;
    }
    cost_ns /= usage.gpus;
    if (cost_ns < least_cost_ns || cost_ns < active_ns / 2 || !longest.next)
        return;
    const struct span *range = range_over(trace, &longest);
    findings_add(
        findings, "gpu-idle", label_of(trace, range ? range : longest.next), cost_ns,
        "From the first kernel to the last, the GPU waited %.0f%% of the time for host code, "
        "in %s gap%s. The longest, %s at %s, %s. Overlap the host's work with the GPU's, or "
        "move it out of the loop; `-t osrt` shows what the host waits for.",
        100 * (double)cost_ns / (double)active_ns, format_count(count).text, plural(count),
        format_ns((double)(longest.end_ns - longest.start_ns)).text,
        format_ns((double)longest.start_ns).text,
        range ? "is in this range" : "comes before this work");
}
