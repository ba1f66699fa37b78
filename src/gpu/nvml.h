// Whether the GPU is holding its clocks down for power or heat, from NVML, loaded at run time.
#pragma once

#include "gpu/driver.h"

enum throttle { THROTTLE_UNKNOWN, THROTTLE_NO, THROTTLE_YES };

// NVML's handle for the device; NULL if NVML is missing or does not know it.
void *throttle_device(CUdevice device);
enum throttle throttle_read(void *nvml_device);
