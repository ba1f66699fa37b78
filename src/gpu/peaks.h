// What the card could do at most, by its clocks and its architecture.
#pragma once

#include "gpu/driver.h"

// NaN stands for unknown. The arithmetic is that of fused multiply-adds, without tensor cores.
struct peaks {
    double dram_bytes_per_s;
    double fp16_flop_per_s, fp32_flop_per_s, fp64_flop_per_s;
    double clock_hz; // of the SMs
    int sms;
    double l2_bytes;
    double on_chip_bytes_per_s; // of shared memory or L1, over all SMs
};

struct clock_rates {
    double sm_hz, memory_hz;
};

// As the driver states them.
struct clock_rates nominal_clock_rates(CUdevice device);

struct peaks peaks_of(CUdevice device, struct clock_rates rates);
