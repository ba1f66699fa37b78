#include "gpu/peaks.h"

#include "base/util.h"
#include "gpu/attributes.h"

#include <math.h>

// Results a cycle on one SM, from the CUDA programming guide's table of instruction throughput.
static const struct {
    int capability, fp32, fp64;
} lanes[] = {
    {70, 64, 32}, {75, 64, 2},   {80, 64, 32},   {86, 128, 2},  {87, 128, 2},
    {89, 128, 2}, {90, 128, 64}, {100, 128, 64}, {120, 128, 2},
};

static double known(int value) {
    return value > 0 ? (double)value : NAN;
}

struct peaks peaks_of(CUdevice device) {
    double memory_hz = 1e3 * known(device_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
    double bus_bits = known(device_attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
    struct peaks peaks = {2 * memory_hz * bus_bits / 8, NAN, NAN,
                          1e3 * known(device_attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE)),
                          device_sms(device)};
    int capability = device_architecture(device);
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        if (lanes[i].capability == capability) {
            peaks.fp32_flop_per_s = 2 * peaks.clock_hz * peaks.sms * lanes[i].fp32;
            peaks.fp64_flop_per_s = 2 * peaks.clock_hz * peaks.sms * lanes[i].fp64;
        }
    return peaks;
}
