// How much of each unit of the card a kernel uses.
#pragma once

#include "explain/model.h"
#include "explain/roofline.h"

enum gpu_unit {
    GPU_DRAM,
    GPU_L2,
    GPU_L1,
    GPU_ARITHMETIC,
    GPU_TENSOR,
    GPU_ISSUE,
    GPU_INTEGER,
    GPU_SPECIAL,
    GPU_DOUBLE,
    GPU_UNITS,
};

// NaN stands for unknown.
struct utilisation {
    double bytes_per_s, flop_per_s;
    double of_peak[GPU_UNITS];
    double of_limit;   // the busiest resource's share of what kernels can reach
    const char *bound; // for the column of that name; NULL if it is unknown
};

// `model` may be NULL. `roofs` is an stb_ds array.
struct utilisation utilisation_of(const struct evidence *evidence, const struct model *model,
                                  const struct roof *roofs);
