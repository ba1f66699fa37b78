// What all of the device functions that the Sanitizer API calls have in common.
#pragma once

#include "gpu/global_timer.cuh"
#include "watch/stopper.h"

#include <sanitizer_patching.h>

#define PATCH extern "C" __device__ __noinline__ SanitizerPatchResult
#define HELPER static __device__ __forceinline__

HELPER uint64_t block_number() {
    return (blockIdx.z * (uint64_t)gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

HELPER uint32_t thread_number() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

HELPER uint32_t block_threads() {
    return blockDim.x * blockDim.y * blockDim.z;
}

// A cached load comes first, since nearly always the bits are set already.
HELPER void set_bits(uint32_t *word, uint32_t bits) {
    if ((*word & bits) != bits)
        atomicOr(word, bits);
}

HELPER void raise_to(uint32_t *word, uint32_t value) {
    if (*word < value)
        atomicMax(word, value);
}

// Ends the warp before its access is made, if that is safe. All other warps soon follow.
HELPER SanitizerPatchResult stop(watch_stopper *stopper) {
    set_bits(&stopper->stopped, 1);
    return stopper->may_stop ? SANITIZER_PATCH_ERROR : SANITIZER_PATCH_SUCCESS;
}

// Reading the timer is slow, so only about one access in 64 does it.
HELPER bool must_stop(watch_stopper *stopper) {
    if (stopper->stopped)
        return true;
    if ((uint32_t)clock() / 4 % 64)
        return false;

    uint64_t now_ns = global_ns(), start_ns = *(volatile unsigned long long *)&stopper->start_ns;
    if (*(volatile uint32_t *)&stopper->stopped)
        return true;
    if (!start_ns)
        atomicCAS(&stopper->start_ns, 0, now_ns);
    if (!start_ns || now_ns < start_ns + stopper->limit_ns)
        return false;
    stopper->timed_out = true;
    return true;
}
