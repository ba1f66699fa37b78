// The sizes that the probes' kernels and their host code must agree on.
#pragma once

#include "base/gpu_sizes.h"

enum {
    LARGE_ARGUMENT_BYTES = 4000,
    VECTOR_BYTES = 16,    // that a thread loads at once
    LOADS_IN_FLIGHT = 4,  // in each thread of the reading kernel
    WIDEST_STRIDE = 33,   // in elements, between the lanes of a warp
    ON_CHIP_LOADS = 1024, // by each thread that reads shared memory or L1
    ON_CHIP_THREADS = 1024,
    HOPS = 512, // of a pointer chase
};
