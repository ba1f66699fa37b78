// The hardware metrics that explain reads: the usual ones, which the verdict needs, and then any
// that the user named.
#pragma once

#include "counters/catalogue.h"

// The precisions of tensor cores, each with its name in `roofline` and in NVIDIA's metrics.
#define TENSOR_PRECISIONS                                                                          \
    X(FP64, "tensor-fp64", "fp64")                                                                 \
    X(TF32, "tensor-tf32", "tf32_dst_fp32")                                                        \
    X(FP16, "tensor-fp16", "fp16")                                                                 \
    X(BF16, "tensor-bf16", "bf16_dst_fp32")                                                        \
    X(FP8, "tensor-fp8", "fp8")                                                                    \
    X(FP4, "tensor-fp4", "fp4_dst_fp32")                                                           \
    X(INT8, "tensor-int8", "int8")

// An H100 reads most of them in two passes. A pass takes 16 ms.
enum usual_metric {
    METRIC_DRAM_BYTES,
    METRIC_DRAM_READ_BYTES,
    METRIC_OCCUPANCY_PERCENT,
    METRIC_ELAPSED_CYCLES,
    METRIC_MEAN_SM_CYCLES, // in which an SM had a warp
    METRIC_MAX_SM_CYCLES,
    METRIC_L2_PERCENT,
    METRIC_L2_OUTPUT_PERCENT, // these two are of its links with the SMs
    METRIC_L2_INPUT_PERCENT,
    METRIC_L2_ATOMICS_PERCENT, // in its busiest slice
    METRIC_L2_HIT_PERCENT,
    METRIC_L1_PERCENT,
    METRIC_L1_HIT_PERCENT,
    METRIC_CONSTANT_PERCENT,
    METRIC_ISSUE_PERCENT,
    METRIC_TENSOR_PERCENT,
// For each precision: its operations, and the most that the GPU can do in a cycle.
#define X(id, name, nvidia_name) METRIC_TENSOR_##id, METRIC_TENSOR_##id##_PEAK,
    TENSOR_PRECISIONS
#undef X
        USUAL_METRICS,
};

struct metric_value {
    double value; // NaN if unknown
    char unit[48];
};

const char *usual_metric_name(enum usual_metric metric);

// Appends a formula for each of them to an stb_ds array. `named` is an stb_ds array too. A usual
// metric that the chip lacks gets an empty formula, but an unknown name is a failure.
//
// The metrics of the tensor cores and of constant memory take more passes. They too are empty
// unless `kinds`, which has a bit for each opcode_kind in the kernels, calls for them.
int metrics_resolve(const struct catalogue *catalogue, const char **named, unsigned kinds,
                    struct metric_formula **formulas);
