#include "report/busy.h"

int64_t idle_before(struct gpu_clock *clock, const struct span *work) {
    int64_t idle_ns = clock->started ? MAX(work->start_ns - clock->busy_until_ns, 0) : 0;
    clock->busy_until_ns = MAX(clock->busy_until_ns, work->end_ns);
    clock->started = true;
    return idle_ns;
}

static void add_work(struct gpu_usage *usage, struct gpu_clock *clock, const struct site *site,
                     const struct span *work) {
    // Work comes in order of start, so only what lies past all earlier work adds to the busy time.
    usage->busy_ns += MAX(work->end_ns - MAX(work->start_ns, clock->busy_until_ns), 0);
    if (!clock->started)
        usage->gpus++;
    idle_before(clock, work);

    if (site->basis == BASIS_WHOLE_GRAPH)
        work_total_add(&usage->whole_graphs, (struct work_total){1, duration_ns(work)});
    else if (site->basis == BASIS_ESTIMATED)
        work_total_add(&usage->estimates, (struct work_total){1, duration_ns(work)});

    if (site->kind != SITE_KERNEL) {
        usage->copy_ns += duration_ns(work);
        usage->copies++;
        return;
    }

    if (!usage->kernels)
        usage->first_ns = work->start_ns;
    usage->last_ns = MAX(usage->last_ns, work->end_ns);
    usage->kernel_ns += duration_ns(work);
    usage->kernels++;
}

struct gpu_usage usage_of(const struct trace *trace) {
    struct gpu_usage usage = {0};
    AUTO_FREE struct gpu_clock *clocks = XCNEWVEC(struct gpu_clock, arrlenu(trace->gpus));
    FOR_EACH (work, trace->work)
        add_work(&usage, &clocks[site_of(trace, work)->gpu], site_of(trace, work), work);
    return usage;
}

void usage_add_processes(const struct trace *trace, struct gpu_usage **usages) {
    size_t first = arrlenu(*usages), count = arrlenu(trace->processes);
    for (size_t i = 0; i < count; i++)
        arrput(*usages, (struct gpu_usage){0});

    AUTO_FREE struct gpu_clock *clocks = XCNEWVEC(struct gpu_clock, count);
    FOR_EACH (work, trace->work) {
        const struct site *site = site_of(trace, work);
        add_work(&(*usages)[first + site->process], &clocks[site->process], site, work);
    }
}
