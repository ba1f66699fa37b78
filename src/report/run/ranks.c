#include "report/run/ranks.h"

#include "report/headline.h"

static void add_collective(const struct run *run, const struct collective *collective,
                           struct rank_times *times) {
    for (size_t i = 0; i < collective->count; i++) {
        const struct span *kernel = collective->kernels[i];
        struct rank_times *own = &times[role_of(&run->roles, kernel)->rank];
        own->collectives++;
        own->transfer_ns += transfer_ns(collective);
        own->waiting_ns += duration_ns(kernel) - transfer_ns(collective);

        int64_t late_ns = lateness_ns(collective, i);
        own->late_ns += MAX(late_ns, 0);
        own->early_ns += MAX(-late_ns, 0);
    }
}

struct rank_times *rank_times_of(const struct run *run, const struct parts *parts) {
    size_t count = arrlenu(run->roles.ranks);
    struct rank_times *times = XCNEWVEC(struct rank_times, count);
    for (size_t i = 0; i < count; i++)
        times[i].parts = parts[i];

    FOR_EACH (collective, run->collectives.all)
        if (starts_in(collective->kernels[0], run->step_work))
            add_collective(run, collective, times);
    return times;
}

// Even ranks take turns at being last, so each is early about as much as it is late.
bool is_straggler(const struct run *run, const struct rank_times *times) {
    enum { MIN_COLLECTIVES = 3 };
    return times->collectives >= MIN_COLLECTIVES && times->late_ns > 10 * times->early_ns &&
           times->late_ns > steady_ns(&run->steps) / 50;
}

char *rank_title(const struct run *run, uint32_t rank) {
    const struct rank *own = &run->roles.ranks[rank];
    AUTO_FREE char *process = process_title(&run->trace->processes[own->process]);
    FOR_EACH (other, run->roles.ranks)
        if (other != own && other->process == own->process)
            return xasprintf("%s, device %u", process, own->device);
    return xstrdup(process);
}
