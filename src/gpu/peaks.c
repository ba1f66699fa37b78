#include "gpu/peaks.h"

#include "gpu/architecture.h"
#include "gpu/attributes.h"

#include <math.h>

// Memory moves data on both edges of its clock, and a fused multiply-add counts as two operations.
enum { TRANSFERS_PER_CYCLE = 2, FLOPS_PER_FMA = 2 };

static double attribute_or_nan(CUdevice device, CUdevice_attribute attribute) {
    int value = device_attribute(device, attribute);
    return value > 0 ? (double)value : NAN;
}

struct clock_rates nominal_clock_rates(CUdevice device) {
    return (struct clock_rates){
        .sm_hz = 1e3 * attribute_or_nan(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .memory_hz = 1e3 * attribute_or_nan(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
    };
}

static double dram_peak(CUdevice device, double memory_hz) {
    // For memory that the GPU shares with the CPU, the driver's clock is no guide to the bandwidth.
    if (device_attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED))
        return NAN;

    double bus_bits = attribute_or_nan(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    return TRANSFERS_PER_CYCLE * memory_hz * bus_bits / 8;
}

struct peaks peaks_of(CUdevice device, struct clock_rates rates) {
    double clock_hz = rates.sm_hz;
    int sms = device_sms(device);
    int number = device_architecture(device);

    struct peaks peaks = {
        .dram_bytes_per_s = dram_peak(device, rates.memory_hz),
        .fp16_flop_per_s = NAN,
        .fp32_flop_per_s = NAN,
        .fp64_flop_per_s = NAN,
        .clock_hz = clock_hz,
        .sms = sms,
        .l2_bytes = attribute_or_nan(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .on_chip_bytes_per_s = architecture_nearest(number)->on_chip_bytes * sms * clock_hz,
    };

    const struct architecture *architecture = architecture_find(number);
    if (architecture && architecture->fp32_lanes) {
        peaks.fp16_flop_per_s = FLOPS_PER_FMA * clock_hz * sms * architecture->fp16_lanes;
        peaks.fp32_flop_per_s = FLOPS_PER_FMA * clock_hz * sms * architecture->fp32_lanes;
        peaks.fp64_flop_per_s = FLOPS_PER_FMA * clock_hz * sms * architecture->fp64_lanes;
    }
    return peaks;
}
