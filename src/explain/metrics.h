// The hardware metrics that explain reads: the usual ones, which the verdict needs, and then any
// that the user named.
#pragma once

#include "counters/catalogue.h"

enum usual_metric {
    METRIC_DRAM_BYTES,
    METRIC_FP32_FLOPS,
    METRIC_FP64_FLOPS,
    METRIC_OCCUPANCY,
    METRIC_L2_PERCENT,
    METRIC_L1_PERCENT,
    METRIC_ISSUE_PERCENT,
    METRIC_TENSOR_PERCENT,
    USUAL_METRICS,
};

struct metric_value {
    double value; // NaN if unknown
    char unit[48];
};

const char *usual_metric_name(enum usual_metric metric);

// Appends a formula for each of them to an stb_ds array. `named` is an stb_ds array too. A usual
// metric that the chip lacks gets an empty formula, but an unknown name is a failure.
int metrics_resolve(const struct catalogue *catalogue, const char **named,
                    struct metric_formula **formulas);
