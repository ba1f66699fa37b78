#include "report/run/steps.h"

#include "base/status.h"
#include "report/filter.h"
#include "report/run/leading_work.h"
#include "report/run/loop.h"
#include "report/totals.h"

// torch.profiler marks steps by itself, and often records too few for a pattern to show.
static const char profiler_step[] = "ProfilerStep*";

int64_t launched_ns(const struct trace *trace, const struct span *work) {
    const struct span *call = call_of(trace, work);
    return call ? MIN(call->start_ns, work->start_ns) : work->start_ns;
}

// Bounds never go back, even if the work of two steps overlaps.
static void add_bound(struct steps *steps, int64_t gpu_ns, int64_t host_ns) {
    if (arrlen(steps->gpu_bounds_ns)) {
        gpu_ns = MAX(gpu_ns, arrlast(steps->gpu_bounds_ns));
        host_ns = MAX(host_ns, arrlast(steps->host_bounds_ns));
    }
    arrput(steps->gpu_bounds_ns, gpu_ns);
    arrput(steps->host_bounds_ns, host_ns);
    steps->count = arrlenu(steps->gpu_bounds_ns) - 1;
}

// A step's last work may be followed, in other streams, by an exchange or a copy of its results.
// Those belong to it if they end by `limit_ns`.
static void add_bound_after(struct steps *steps, const struct trace *trace,
                            const struct roles *roles, const struct span *last, int64_t limit_ns) {
    int64_t end_ns = last->end_ns;
    const struct span *end = trace->work + arrlen(trace->work);
    for (const struct span *work = last + 1; work < end && work->start_ns < limit_ns; work++) {
        const struct site_role *own = role_of(roles, work);
        bool finishes = own->role == ROLE_COMMUNICATION || site_is_download(site_of(trace, work));
        if (finishes && own->rank == role_of(roles, last)->rank && work->end_ns <= limit_ns)
            end_ns = MAX(end_ns, work->end_ns);
    }

    const struct span *call = call_of(trace, last);
    add_bound(steps, end_ns, call ? call->end_ns : end_ns);
}

// For each call, whether its thread had waited, or copied to or from the host, since it last caused
// other work. The copy may be in any stream.
static bool *calls_after_waits(const struct trace *trace) {
    bool *after = XCNEWVEC(bool, arrlenu(trace->calls));
    AUTO_FREE bool *waited = XCNEWVEC(bool, arrlenu(trace->threads));
    FOR_EACH (call, trace->calls) {
        bool *own = &waited[site_of(trace, call)->thread];
        after[call - trace->calls] = *own;
        if (call_is(trace, call, CALL_SYNCHRONISES | CALL_FREES))
            *own = true;
        else if (work_of(trace, call))
            *own = site_is_host_copy(site_of(trace, work_of(trace, call)));
    }
    return after;
}

// That is how PyTorch's backward pass shows.
static bool changes_thread(const struct trace *trace, const struct span *call,
                           const struct span *previous_call) {
    return call && previous_call &&
           site_of(trace, call)->thread != site_of(trace, previous_call)->thread;
}

static bool meets_host(const struct trace *trace, const struct span *work,
                       const struct span *previous_call, const bool *after_wait) {
    const struct span *call = call_of(trace, work);
    if (site_is_host_copy(site_of(trace, work)))
        return true;
    if (!call || !previous_call || call == previous_call)
        return false;

    return after_wait[call - trace->calls] || site_of(trace, work)->graph ||
           changes_thread(trace, call, previous_call);
}

// An stb_ds array of the times at which a process loaded code.
static int64_t *load_times(const struct trace *trace, uint32_t process) {
    int64_t *times_ns = NULL;
    FOR_EACH (call, trace->calls)
        if (call_is(trace, call, CALL_LOADS_CODE) && site_of(trace, call)->process == process)
            arrput(times_ns, call->start_ns);
    return times_ns;
}

static struct launch *launches_of(const struct trace *trace, const struct roles *roles,
                                  const uint32_t *indices) {
    AUTO_FREE bool *after_wait = calls_after_waits(trace);
    struct launch *launches = NULL;
    arrsetcap(launches, arrlenu(indices));

    AUTO_ARRAY int64_t *loads_ns =
        load_times(trace, site_of(trace, &trace->work[*indices])->process);
    size_t earlier_loads = 0;
    const struct span *previous_call = NULL;
    FOR_EACH (index, indices) {
        const struct span *work = &trace->work[*index];
        size_t loads = times_until(loads_ns, arrlenu(loads_ns), launched_ns(trace, work));
        struct launch launch = {
            .name = role_of(roles, work)->name,
            .is_kernel = site_of(trace, work)->kind == SITE_KERNEL,
            .meets_host = meets_host(trace, work, previous_call, after_wait),
            .changes_thread = changes_thread(trace, call_of(trace, work), previous_call),
            .loads_code = loads > earlier_loads,
            .gpu_ns = (float)duration_ns(work),
        };
        arrput(launches, launch);
        previous_call = call_of(trace, work);
        earlier_loads = loads;
    }
    return launches;
}

// A step starts with whatever the host does before its first launch, such as loading a batch. For
// the first step that cannot be told from start-up, so it gets at most what the next one has.
static void add_first_bound(struct steps *steps, const struct trace *trace, const uint32_t *indices,
                            const uint32_t *bounds) {
    const struct span *first = &trace->work[indices[bounds[0]]];
    int64_t lead_ns = MAX(
        trace->work[indices[bounds[1]]].start_ns - trace->work[indices[bounds[1] - 1]].end_ns, 0);
    int64_t launch_ns = launched_ns(trace, first);

    int64_t host_ns = MAX(MIN(first->start_ns - lead_ns, launch_ns), trace->start_ns);
    FOR_EACH_IN (call, trace->calls, ((struct stretch){trace->start_ns, launch_ns}))
        if (call->end_ns <= launch_ns && duration_ns(call) > lead_ns / 10)
            host_ns = MAX(host_ns, call->end_ns);

    int64_t gpu_ns = host_ns;
    if (bounds[0])
        gpu_ns = MAX(gpu_ns, trace->work[indices[bounds[0] - 1]].end_ns);
    add_bound(steps, gpu_ns, host_ns);
}

static uint32_t *find_bounds(const struct trace *trace, const struct roles *roles,
                             const uint32_t *indices) {
    AUTO_ARRAY struct launch *launches = launches_of(trace, roles, indices);
    return loop_find(launches);
}

static void steps_from_loop(const struct trace *trace, const struct roles *roles,
                            struct steps *steps) {
    AUTO_ARRAY uint32_t *indices = leading_work(trace, roles);
    AUTO_ARRAY uint32_t *bounds = find_bounds(trace, roles, indices);
    if (!bounds)
        return;

    add_first_bound(steps, trace, indices, bounds);
    int64_t gap_ns = 0; // to the next step; the last one gets about that of the one before
    for (ptrdiff_t i = 1; i < arrlen(bounds); i++) {
        const struct span *last = &trace->work[indices[bounds[i] - 1]];
        if (i + 1 < arrlen(bounds))
            gap_ns = trace->work[indices[bounds[i]]].start_ns - last->end_ns;
        else
            gap_ns += gap_ns / 2;
        add_bound_after(steps, trace, roles, last, last->end_ns + gap_ns);
    }
}

// The outermost matching ranges of the first process that has any.
static struct span *matching_ranges(const struct trace *trace, const char *pattern) {
    AUTO_FREE bool *matches = sites_named(trace, pattern, KIND(PUSH) | KIND(START));
    struct span *ranges = NULL;
    FOR_EACH (range, trace->ranges) {
        if (!matches[range->site] || !trace->processes[site_of(trace, range)->process].used_cuda)
            continue;
        if (!ranges || (site_of(trace, range)->process == site_of(trace, ranges)->process &&
                        range->end_ns > arrlast(ranges).end_ns))
            arrput(ranges, *range);
    }
    return ranges;
}

// A step ends when its range and all the work launched so far have ended. What lies between two
// ranges counts for the later one, so that the steps add up to the loop's time.
static void steps_from_ranges(const struct trace *trace, const struct span *ranges,
                              struct steps *steps) {
    AUTO_ARRAY int64_t *host_ns = NULL;
    arrput(host_ns, ranges->start_ns);
    FOR_EACH (range, ranges)
        arrput(host_ns, range->end_ns);

    size_t count = arrlenu(host_ns);
    AUTO_FREE int64_t *gpu_ns = xmemdup(host_ns, count * sizeof *host_ns, count * sizeof *host_ns);
    FOR_EACH (work, trace->work) {
        if (site_of(trace, work)->process != site_of(trace, ranges)->process)
            continue;
        size_t bound = times_until(host_ns, count, launched_ns(trace, work));
        if (bound < count)
            gpu_ns[bound] = MAX(gpu_ns[bound], work->end_ns);
    }

    for (size_t i = 0; i < count; i++)
        add_bound(steps, gpu_ns[i], host_ns[i]);
}

struct stretch active_stretch(const struct trace *trace) {
    struct stretch active = {0};
    if (arrlen(trace->work))
        active.from_ns = launched_ns(trace, trace->work);
    FOR_EACH (work, trace->work)
        active.to_ns = MAX(active.to_ns, work->end_ns);
    return active;
}

static void add_single_step(const struct trace *trace, struct steps *steps) {
    struct stretch active = active_stretch(trace);
    add_bound(steps, active.from_ns, active.from_ns);
    add_bound(steps, active.to_ns, active.to_ns);
}

static void measure(struct steps *steps) {
    AUTO_FREE int64_t *times_ns = XNEWVEC(int64_t, steps->count);
    for (size_t i = 0; i < steps->count; i++)
        times_ns[i] = step_ns(steps, i);
    struct totals totals = totals_of(times_ns, steps->count);
    steps->median_ns = (int64_t)totals.median;
    steps->deviation_ns = (int64_t)totals.deviation;

    for (size_t i = 0; i < steps->count; i++)
        times_ns[i] = llabs(times_ns[i] - steps->median_ns);
    steps->spread_ns = (int64_t)totals_of(times_ns, steps->count).median;
}

bool step_is_odd(const struct steps *steps, size_t step) {
    const int64_t jitter_ns = 50 * MICROSECOND_NS; // of any host
    int64_t excess_ns = step_ns(steps, step) - steps->median_ns;
    return excess_ns > MAX(steps->median_ns / 2, jitter_ns) && excess_ns > 6 * steps->spread_ns;
}

// Warm-up lasts until the last odd step among the first few, since a framework may compile or
// capture a graph only in its second or third. But where such steps keep coming, they are part of
// the loop, and only those at its very start are set apart. If the steps are those of an inner
// loop, such a pause comes later. It is then told by taking longer than many steps do.
static size_t count_warm_up(const struct steps *steps) {
    enum { USUAL_WARM_UP = 10, MANY_STEPS = 100 };
    size_t few = MIN(USUAL_WARM_UP, (steps->count + 1) / 3);
    size_t early = MAX(few, steps->count / 10), count = 0;
    int64_t slowest_later_ns = 0;
    for (size_t i = early; i < steps->count; i++)
        slowest_later_ns = MAX(slowest_later_ns, step_ns(steps, i));

    for (size_t i = 0; i < early; i++) {
        bool stands_out = step_ns(steps, i) > 1.5 * slowest_later_ns &&
                          (i < few || step_ns(steps, i) > MANY_STEPS * steps->median_ns);
        if (step_is_odd(steps, i) && (i == count || stands_out))
            count = i + 1;
    }
    return count;
}

static void set_warm_up_apart(struct steps *steps) {
    measure(steps);
    steps->warm_up_count = count_warm_up(steps);
    if (!steps->warm_up_count)
        return;

    for (size_t i = 0; i <= steps->warm_up_count; i++)
        arrput(steps->warm_up_bounds_ns, steps->gpu_bounds_ns[i]);
    arrdeln(steps->gpu_bounds_ns, 0, steps->warm_up_count);
    arrdeln(steps->host_bounds_ns, 0, steps->warm_up_count);
    steps->count -= steps->warm_up_count;
    measure(steps);
}

int steps_find(const struct trace *trace, const struct roles *roles, const char *range,
               struct steps *steps) {
    AUTO_ARRAY struct span *ranges = matching_ranges(trace, range ? range : profiler_step);
    if (range && !ranges)
        return fail(STATUS_INPUT, "--step: no NVTX range matches '%s'; -r nvtx_sum lists them",
                    range);
    if (!arrlen(trace->work))
        return STATUS_OK;

    if (range || arrlen(ranges) > 1)
        steps_from_ranges(trace, ranges, steps);
    else
        steps_from_loop(trace, roles, steps);
    if (!steps->count)
        add_single_step(trace, steps);

    set_warm_up_apart(steps);
    return STATUS_OK;
}

void steps_clear(struct steps *steps) {
    arrfree(steps->gpu_bounds_ns);
    arrfree(steps->host_bounds_ns);
    arrfree(steps->warm_up_bounds_ns);
}
