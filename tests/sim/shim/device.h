// CUDA C's built-in names, for kernels that are compiled as host code.
#pragma once

#define __host__
#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#define __noinline__

// Defined by threads.cpp.
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
// Shows an atomic of a user's kernel to the patches, as the compiler's hooks do for the rest.
void sim_atomic(void *address, size_t bytes, void *pc);
uint32_t __activemask();
// Each of the lanes gives a value, and gets those of all, by lane.
const uint64_t *sim_exchange(uint32_t lanes, uint64_t value);
void surf2Dwrite(float value, unsigned long long surface, int x_bytes, int y);

using std::isfinite;
using std::isnan;
using std::min;

// Only one thread runs at a time.
#define ATOMIC(name, result)                                                                       \
    template <class T, class U>                                                                    \
    [[gnu::noinline, gnu::no_sanitize_thread]] static T name(T *place, U given) {                  \
        ATOMIC_HOOK(place);                                                                        \
        T old = *place, value = (T)given;                                                          \
        *place = (result);                                                                         \
        return old;                                                                                \
    }

#ifdef __SANITIZE_THREAD__
#define ATOMIC_HOOK(place) sim_atomic(place, sizeof *place, __builtin_return_address(0))
#else
#define ATOMIC_HOOK(place)
#endif

ATOMIC(atomicAdd, old + value)
ATOMIC(atomicExch, value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicMax, old > value ? old : value)
ATOMIC(atomicMin, old < value ? old : value)

template <class T, class U, class V> static T atomicCAS(T *place, U expected, V value) {
    T old = *place;
    if (old == (T)expected)
        *place = (T)value;
    return old;
}

static inline uint32_t sim_lanes_with(uint32_t lanes, uint64_t own, uint64_t wanted) {
    const uint64_t *values = sim_exchange(lanes, own);
    uint32_t found = 0;
    for (int lane = 0; lane < 32; lane++)
        found |= uint32_t(values[lane] == wanted) << lane;
    return found & lanes;
}

#define __match_any_sync(lanes, value) sim_lanes_with(lanes, value, value)
#define __ballot_sync(lanes, holds) sim_lanes_with(lanes, bool(holds), true)
#define __any_sync(lanes, holds) (__ballot_sync(lanes, holds) != 0)
#define __all_sync(lanes, holds) (__ballot_sync(lanes, holds) == (lanes))

template <class To, class From> static To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

#define __float_as_int same_bits<int, float>
#define __uint_as_float same_bits<float, unsigned>
#define __longlong_as_double same_bits<double, long long>
#define __ushort_as_half(bits) __half(__half_raw{bits})
#define __isLocal(address) ((address) != nullptr)
#define __threadfence_block()
#define __ffs __builtin_ffs
#define __popc __builtin_popcount
#define __clz(bits) ((bits) ? __builtin_clz(bits) : 32)
#define __umul64hi(a, b) ((uint64_t)((unsigned __int128)(a) * (b) >> 64))

static inline float __double2float_rd(double number) {
    float nearest = (float)number;
    return nearest > number ? std::nextafter(nearest, -INFINITY) : nearest;
}
