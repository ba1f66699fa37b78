// The part of a result's context that says where it was measured.
#pragma once

#include "gpu/driver.h"
#include "table/result.h"

// Sets `gpu`, `compute_capability` and `driver`. The driver must have started.
int identify_gpu(struct result *result, CUdevice device);
// Sets `driver` alone; for that, the driver need only be loaded.
void identify_driver(struct result *result);
// Sets `toolkit` from a version such as CUDA_VERSION.
void identify_toolkit(struct result *result, int version);
