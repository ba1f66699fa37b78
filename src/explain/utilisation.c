#include "explain/utilisation.h"

#include "base/containers.h"

#include <math.h>

// Real kernels seldom pass 90% of a unit's peak, and one that is past 60% has little else to gain.
static const double BUSY_FRACTION = 0.6;
static const double SHORT_KERNEL_NS = 5000;

static const char *bound_of(const struct evidence *evidence, const double of_peak[GPU_UNITS]) {
    static const char *const names[GPU_UNITS] = {"dram",       "l2",         "l1",
                                                 "arithmetic", "tensor",     "issue",
                                                 "arithmetic", "arithmetic", "arithmetic"};
    enum gpu_unit busiest = GPU_DRAM;
    for (enum gpu_unit unit = 0; unit < GPU_UNITS; unit++)
        if (of_peak[unit] > of_peak[busiest] || isnan(of_peak[busiest]))
            busiest = unit;
    // Arithmetic is issued too, and is the more telling of the two.
    if (busiest == GPU_ISSUE && of_peak[GPU_ARITHMETIC] >= BUSY_FRACTION)
        busiest = GPU_ARITHMETIC;

    if (of_peak[busiest] >= BUSY_FRACTION)
        return names[busiest];
    if (volume(evidence->shape.grid) < (uint64_t)evidence->peaks.sms)
        return "grid";
    if (evidence->median_ns < SHORT_KERNEL_NS)
        return "launch";
    return isnan(of_peak[GPU_DRAM]) ? NULL : "latency";
}

static double busy_share(const struct model *model, enum resource resource) {
    return model ? model->now.total.busy_ns[resource] / model->evidence->median_ns : NAN;
}

struct utilisation utilisation_of(const struct evidence *evidence, const struct model *model,
                                  const struct roof *roofs) {
    double bytes_per_s = 1e9 * evidence_metric(evidence, METRIC_DRAM_BYTES) / evidence->median_ns;
    bool misses_tensor_flops = !evidence->values && evidence_ran(evidence, OP_TENSOR);
    double none = evidence_knows(evidence, COUNT_RUNS) && !misses_tensor_flops ? 0 : NAN;
    struct utilisation usage = {
        .bytes_per_s = bytes_per_s,
        .flop_per_s = roofs && !misses_tensor_flops ? 0 : none,
        .of_peak =
            {
                [GPU_DRAM] = bytes_per_s / evidence->peaks.dram_bytes_per_s,
                [GPU_L2] = evidence_metric(evidence, METRIC_L2_PERCENT) / 100,
                [GPU_L1] = evidence_metric(evidence, METRIC_L1_PERCENT) / 100,
                [GPU_ARITHMETIC] = roofs ? roofs->flop_per_s / roofs->peak_flop_per_s : none,
                [GPU_TENSOR] = evidence_metric(evidence, METRIC_TENSOR_PERCENT) / 100,
                [GPU_ISSUE] = evidence->values
                                  ? evidence_metric(evidence, METRIC_ISSUE_PERCENT) / 100
                                  : busy_share(model, RESOURCE_ISSUE),
                [GPU_INTEGER] =
                    fmax(busy_share(model, RESOURCE_INTEGER), busy_share(model, RESOURCE_MULTIPLY)),
                [GPU_SPECIAL] = busy_share(model, RESOURCE_SPECIAL),
                [GPU_DOUBLE] = busy_share(model, RESOURCE_DOUBLE),
            },
        .of_limit = NAN};
    FOR_EACH (roof, roofs)
        usage.flop_per_s += roof->flop_per_s;
    for (enum resource resource = 0; model && resource < RESOURCES; resource++)
        usage.of_limit = fmin(fmax(usage.of_limit, busy_share(model, resource)), 1);

    // The tensor cores have a word of their own.
    double of_peak[GPU_UNITS];
    memcpy(of_peak, usage.of_peak, sizeof of_peak);
    if (roofs && roofs->on_tensor_cores)
        of_peak[GPU_ARITHMETIC] = 0;
    usage.bound = bound_of(evidence, of_peak);
    return usage;
}
