#include "explain/metrics.h"

#include "base/containers.h"
#include "base/status.h"
#include "cubin/opcodes.h"

#define TENSOR(kind) "sm__ops_path_tensor_src_" kind ".sum"
#define OF_PEAK ".pct_of_peak_sustained_elapsed"

static const char *const usual_names[USUAL_METRICS] = {
    [METRIC_DRAM_BYTES] = "dram__bytes.sum",
    [METRIC_DRAM_READ_BYTES] = "dram__bytes_read.sum",
    [METRIC_OCCUPANCY_PERCENT] = "sm__warps_active.avg.pct_of_peak_sustained_active",
    [METRIC_ELAPSED_CYCLES] = "sm__cycles_elapsed.max",
    [METRIC_MEAN_SM_CYCLES] = "sm__cycles_active.avg",
    [METRIC_MAX_SM_CYCLES] = "sm__cycles_active.max",
    [METRIC_L2_PERCENT] = "lts__t_sectors.avg" OF_PEAK,
    [METRIC_L2_OUTPUT_PERCENT] = "lts__lts2xbar_cycles_active.avg" OF_PEAK,
    [METRIC_L2_INPUT_PERCENT] = "lts__xbar2lts_cycles_active.avg" OF_PEAK,
    [METRIC_L2_ATOMICS_PERCENT] = "lts__d_atomic_input_cycles_active.max" OF_PEAK,
    [METRIC_L2_HIT_PERCENT] = "lts__t_sector_hit_rate.pct",
    [METRIC_L1_PERCENT] = "l1tex__data_pipe_lsu_wavefronts.avg" OF_PEAK,
    [METRIC_L1_HIT_PERCENT] = "l1tex__t_sector_hit_rate.pct",
    [METRIC_CONSTANT_PERCENT] = "idc__request_cycles_active.avg" OF_PEAK,
    [METRIC_ISSUE_PERCENT] = "sm__issue_active.avg" OF_PEAK,
    [METRIC_TENSOR_PERCENT] = "sm__pipe_tensor_cycles_active.avg" OF_PEAK,
#define X(id, name, nvidia_name)                                                                   \
    [METRIC_TENSOR_##id] = TENSOR(nvidia_name),                                                    \
    [METRIC_TENSOR_##id##_PEAK] = TENSOR(nvidia_name) ".peak_sustained",
    TENSOR_PRECISIONS
#undef X
};

// Chips other than Hopper count each type of result apart.
static const char *const other_names[USUAL_METRICS] = {
    [METRIC_TENSOR_FP16] = (TENSOR("fp16_dst_fp16") " " TENSOR("fp16_dst_fp32")),
    [METRIC_TENSOR_FP16_PEAK] = (TENSOR("fp16_dst_fp32") ".peak_sustained"),
    [METRIC_TENSOR_FP8] = (TENSOR("fp8_dst_fp16") " " TENSOR("fp8_dst_fp32")),
    [METRIC_TENSOR_FP8_PEAK] = (TENSOR("fp8_dst_fp32") ".peak_sustained"),
};

static struct metric_formula usual_formula(const struct catalogue *catalogue,
                                           enum usual_metric metric) {
    struct metric_formula formula;
    if (catalogue_find(catalogue, usual_names[metric], &formula) ||
        (other_names[metric] && catalogue_find(catalogue, other_names[metric], &formula)))
        return formula;
    return (struct metric_formula){0};
}

const char *usual_metric_name(enum usual_metric metric) {
    return usual_names[metric];
}

static bool is_needed(enum usual_metric metric, unsigned kinds) {
    if (metric == METRIC_CONSTANT_PERCENT)
        return kinds >> OP_INDEXED_CONSTANT & 1;
    return metric < METRIC_TENSOR_FP64 || kinds >> OP_TENSOR & 1;
}

int metrics_resolve(const struct catalogue *catalogue, const char **named, unsigned kinds,
                    struct metric_formula **formulas) {
    for (size_t i = 0; i < USUAL_METRICS; i++)
        arrput(*formulas,
               is_needed(i, kinds) ? usual_formula(catalogue, i) : (struct metric_formula){0});

    FOR_EACH (name, named)
        TRY(catalogue_resolve(catalogue, *name, arraddnptr(*formulas, 1)));
    return STATUS_OK;
}
