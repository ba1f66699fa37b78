// The GPU's clock in nanoseconds, which runs on while another process has the SMs.
#pragma once

#include <stdint.h>

static inline __device__ uint64_t global_ns() {
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}
