#include "explain/metrics.h"

#include "base/containers.h"
#include "base/status.h"

static const char *const usual_names[USUAL_METRICS] = {
    [METRIC_DRAM_BYTES] = "dram__bytes.sum",
    [METRIC_FP32_FLOPS] = "flop_count_sp",
    [METRIC_FP64_FLOPS] = "flop_count_dp",
    [METRIC_OCCUPANCY] = "achieved_occupancy",
    [METRIC_L2_PERCENT] = "lts__t_sectors.avg.pct_of_peak_sustained_elapsed",
    [METRIC_L1_PERCENT] = "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed",
    [METRIC_ISSUE_PERCENT] = "sm__issue_active.avg.pct_of_peak_sustained_elapsed",
    [METRIC_TENSOR_PERCENT] = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
};

const char *usual_metric_name(enum usual_metric metric) {
    return usual_names[metric];
}

int metrics_resolve(const struct catalogue *catalogue, const char **named,
                    struct metric_formula **formulas) {
    for (size_t i = 0; i < USUAL_METRICS; i++)
        if (catalogue_resolve(catalogue, usual_names[i], arraddnptr(*formulas, 1)))
            arrlast(*formulas) = (struct metric_formula){0};

    FOR_EACH (name, named)
        TRY(catalogue_resolve(catalogue, *name, arraddnptr(*formulas, 1)));
    return STATUS_OK;
}
