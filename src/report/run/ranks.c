#include "report/run/ranks.h"

#include "report/headline.h"

#include <math.h>

// `by_step` gets how late each rank was, less how early, in the collective's step.
static void add_collective(const struct run *run, const struct collective *collective,
                           struct rank_times *times, float *by_step) {
    for (size_t i = 0; i < collective->count; i++) {
        const struct span *kernel = collective->kernels[i];
        uint32_t rank = role_of(&run->roles, kernel)->rank;
        struct rank_times *own = &times[rank];
        own->collectives++;
        own->transfer_ns += transfer_ns(collective);
        own->waiting_ns += duration_ns(kernel) - transfer_ns(collective);

        int64_t late_ns = lateness_ns(collective, i);
        own->late_ns += MAX(late_ns, 0);
        own->early_ns += MAX(-late_ns, 0);
        by_step[rank] += (float)late_ns;
    }
}

// By how much chance alone can make a rank late, in all steps together. The ranks' lateness varies
// from step to step, and that is pooled over them as in an analysis of variance. The limit is 3.5
// standard errors, and more if there are so few values that the error itself is uncertain.
static double late_by_chance_ns(const struct rank_times *times, size_t ranks, const float *by_step,
                                size_t steps) {
    double squares = 0, members = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        double mean_ns = (double)(times[rank].late_ns - times[rank].early_ns) / (double)steps;
        for (size_t step = 0; step < steps; step++)
            squares += pow(by_step[step * ranks + rank] - mean_ns, 2);
        members += times[rank].collectives > 0;
    }

    double freedom = (members - 1) * (double)(steps - 1);
    if (freedom < 1)
        return INFINITY;
    return 3.5 * (1 + 5 / freedom) * sqrt(squares / members / (double)(steps - 1) * (double)steps);
}

// Even ranks take turns at being last. A rank that is late only now and then, as for logging, has a
// large variance of its own making. It shows by hardly ever being early, in many collectives.
static void mark_stragglers(const struct run *run, struct rank_times *times, const float *by_step) {
    size_t ranks = arrlenu(run->roles.ranks);
    double chance_ns = late_by_chance_ns(times, ranks, by_step, run->steps.count);
    int64_t many = steps_are_loop(&run->steps) ? 10 + (int64_t)log2((double)ranks) : 3;
    for (struct rank_times *own = times; own < times + ranks; own++) {
        int64_t net_ns = own->late_ns - own->early_ns;
        bool one_sided = own->collectives >= many && own->late_ns > 10 * own->early_ns;
        own->is_straggler =
            net_ns > steady_ns(&run->steps) / 50 && ((double)net_ns > chance_ns || one_sided);
    }
}

struct rank_times *rank_times_of(const struct run *run, const struct parts *parts) {
    const struct steps *steps = &run->steps;
    size_t count = arrlenu(run->roles.ranks);
    struct rank_times *times = XCNEWVEC(struct rank_times, count);
    for (size_t i = 0; i < count; i++)
        times[i].parts = parts[i];
    if (!run->collectives.all || !steps->count)
        return times;

    AUTO_FREE float *by_step = xcalloc(steps->count, count * sizeof *by_step);
    FOR_EACH (collective, run->collectives.all) {
        const struct span *first = collective->kernels[0];
        if (!starts_in(first, run->step_work))
            continue;
        size_t step = times_until(steps->gpu_bounds_ns, steps->count, first->start_ns) - 1;
        add_collective(run, collective, times, &by_step[step * count]);
    }
    mark_stragglers(run, times, by_step);
    return times;
}

char *rank_title(const struct run *run, uint32_t rank) {
    const struct rank *own = &run->roles.ranks[rank];
    AUTO_FREE char *process = process_title(&run->trace->processes[own->process]);
    FOR_EACH (other, run->roles.ranks)
        if (other != own && other->process == own->process)
            return xasprintf("%s, device %u", process, own->device);
    return xstrdup(process);
}
