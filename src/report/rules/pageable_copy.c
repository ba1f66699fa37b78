// Large copies that the driver had to stage through a buffer of its own.
#include "base/text.h"
#include "report/report.h"
#include "report/run/copies.h"

enum { LARGE_BYTES = 1000000 };

static bool is_large(const struct site *site) {
    return site_is_host_copy(site) && site->bytes >= LARGE_BYTES;
}

static bool is_large_and_pageable(const struct site *site) {
    return is_large(site) && site_is_pageable(site);
}

static bool is_large_and_pinned(const struct site *site) {
    return is_large(site) &&
           (site->source_memory == MEMORY_PINNED || site->target_memory == MEMORY_PINNED);
}

// In bytes a nanosecond, which are GB/s. The trace's own pinned copies say it best. Failing those,
// it is what 16 lanes of PCIe 5 carry for the GPUs that have them, and of PCIe 4 for the others.
static double pinned_rate(const struct run *run, const struct span *copy) {
    struct copy_sums pinned = copies_sum(run, is_large_and_pinned);
    if (pinned.upload_ns + pinned.download_ns > 0)
        return pinned.bytes / (double)(pinned.upload_ns + pinned.download_ns);

    return runs_on(run, copy, "H100 H20 H800 B100 B200 B300 Blackwell 5080 5090") ? 55 : 25;
}

void pageable_copy_rule(const struct run *run, struct advice **list) {
    struct copy_sums sums = copies_sum(run, is_large_and_pageable);
    int64_t cost_ns = sums.upload_ns + sums.download_ns;
    if (cost_ns < MILLISECOND_NS)
        return;

    double rate = pinned_rate(run, sums.longest);
    struct advice advice = {.rule = "pageable-copy",
                            .cost_ns = cost_ns,
                            .edits = copies_at_rate(run, is_large_and_pageable, rate),
                            .in_start_up =
                                steps_are_loop(&run->steps) && is_one_off(run, sums.longest)};
    advise(list, advice, label_of(run->trace, sums.longest),
           "%s cop%s moved %s of pageable host memory at %s, in %.1f%% of the GPU's time. Pinned "
           "memory should reach about %s, and lets copies overlap kernels: allocate with "
           "cudaMallocHost, or pin_memory in PyTorch.%s",
           format_count(sums.count).text, sums.count == 1 ? "y" : "ies",
           format_bytes(sums.bytes).text,
           format_rate(sums.bytes * 1e9 / (double)cost_ns, "B/s").text, sums.percent,
           format_rate(rate * 1e9, "B/s").text,
           is_one_off(run, sums.longest)
               ? " Pinning takes time too, so it pays most if the buffers are used again."
               : "");
}
