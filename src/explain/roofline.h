// A kernel's arithmetic in each precision, against what the card can do.
#pragma once

#include "explain/evidence.h"

// NaN stands for unknown.
struct roof {
    const char *precision; // "fp32", "tensor-bf16" and so on
    bool on_tensor_cores;
    double flop_per_s, peak_flop_per_s;
    double flop_per_byte; // of DRAM
    double of_roof;       // the lower of the peak, and what DRAM can feed
};

// One for each precision that the kernel uses, with the nearest to its peak first. The caller frees
// the stb_ds array.
struct roof *roofline_list(const struct evidence *evidence);
