// Makes and examines buffers where they are, since copying them to the host would take far longer
// than the kernels under test.
#include "worker/data_jobs.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define FOR_EACH_INDEX(i, count)                                                                   \
    for (uint64_t i = blockIdx.x * (uint64_t)blockDim.x + threadIdx.x; i < (count);                \
         i += gridDim.x * (uint64_t)blockDim.x)

// SplitMix64's finaliser.
static __device__ uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

constexpr uint64_t GOLDEN = 0x9e3779b97f4a7c15;

template <class T> static __device__ void add_up(T *total, T own) {
    for (int distance = 16; distance; distance /= 2)
        own += __shfl_down_sync(~0u, own, distance);
    if (threadIdx.x % 32 == 0 && own != 0)
        atomicAdd(total, own);
}

static __device__ void note(tally *own, uint64_t index) {
    if (!own->count++)
        own->first_inverted = ~index;
}

static __device__ void add_up(tally *total, tally own) {
    add_up(&total->count, own.count);
    if (own.first_inverted > total->first_inverted)
        atomicMax(&total->first_inverted, own.first_inverted);
}

// Rounds down, so that a number below a bound stays below it.
static __device__ void store_real(void *place, element type, double number, bool down) {
    float single = down ? __double2float_rd(number) : (float)number;
    if (type == ELEMENT_F64)
        *(double *)place = number;
    else if (type == ELEMENT_F32)
        *(float *)place = single;
    else if (type == ELEMENT_F16)
        *(__half *)place = down ? __float2half_rd(single) : __float2half(single);
    else
        *(__nv_bfloat16 *)place = down ? __float2bfloat16_rd(single) : __float2bfloat16(single);
}

template <class Bits> static __device__ void fill(const fill_job &job) {
    FOR_EACH_INDEX(i, job.items * job.lanes) {
        uint64_t item = job.lanes == 1 ? i : i / job.lanes, random = mix(job.seed + i * GOLDEN);
        Bits *place = (Bits *)(job.address + item * job.item_bytes) + (i - item * job.lanes);
        double number = job.low + (job.high - job.low) * (double)(random >> 11) * 0x1p-53;
        if (job.element >= ELEMENT_F16)
            store_real(place, job.element, job.counting ? (double)i : number, job.high > job.low);
        else
            *place = (Bits)(job.counting ? i : job.integer_low + __umul64hi(random, job.range));
    }
}

#define WITH_BITS(element_bytes, function, ...)                                                    \
    (element_bytes == 1   ? function<uint8_t>(__VA_ARGS__)                                         \
     : element_bytes == 2 ? function<uint16_t>(__VA_ARGS__)                                        \
     : element_bytes == 4 ? function<uint32_t>(__VA_ARGS__)                                        \
                          : function<uint64_t>(__VA_ARGS__))

extern "C" __global__ void gpulap_fill(fill_job job, size_t element_bytes) {
    WITH_BITS(element_bytes, fill, job);
}

// Reads whole words, and masks the bytes of the first and the last that lie outside.
extern "C" __global__ void gpulap_checksum(uint64_t address, uint64_t bytes,
                                           unsigned long long *total) {
    const uint64_t *words = (const uint64_t *)(address & ~7ull);
    uint64_t end = address % 8 + bytes, count = (end + 7) / 8;
    unsigned long long sum = 0;
#pragma unroll 4
    FOR_EACH_INDEX(i, count) {
        uint64_t word = words[i];
        if (i == 0)
            word &= ~0ull << address % 8 * 8;
        if (i == count - 1 && end % 8)
            word &= ~(~0ull << end % 8 * 8);
        sum += mix(word + i * GOLDEN);
    }
    add_up(total, sum);
}

// Counts the bytes of a guard zone that differ from its pattern, and puts the pattern back.
extern "C" __global__ void gpulap_guard(uint8_t *zone, uint64_t bytes, uint32_t pattern,
                                        tally *damage) {
    tally own = {};
    FOR_EACH_INDEX(i, bytes) {
        uint8_t wanted = (uint8_t)(pattern >> (uint64_t)(zone + i) % 4 * 8);
        if (zone[i] != wanted) {
            zone[i] = wanted;
            note(&own, i);
        }
    }
    add_up(damage, own);
}

template <class Bits> static __device__ double real_of(Bits bits, element type) {
    return type == ELEMENT_F64   ? __longlong_as_double((long long)bits)
           : type == ELEMENT_F32 ? __uint_as_float((unsigned)bits)
           : type == ELEMENT_F16 ? __half2float(__ushort_as_half((unsigned short)bits))
                                 : __uint_as_float((unsigned)bits << 16);
}

template <class Bits>
static __device__ bool agrees(const survey_job &job, Bits now, Bits expected, float *worst) {
    if (job.element < ELEMENT_F16)
        return now == expected;
    double x = real_of(now, job.element), y = real_of(expected, job.element);
    if (x == y || (isnan(x) && isnan(y)))
        return x == y || job.nan_passes;
    double error = fabs(x - y);
    *worst = fmaxf(*worst, isnan(error) ? INFINITY : (float)error);
    return isfinite(error) && error <= job.tolerance * fmax(fabs(y), job.scale) + job.slack;
}

template <class Bits> static __device__ void take_survey(const survey_job &job, survey *total) {
    survey own = {};
    Bits poison = (Bits)(job.poison * 0x0101010101010101ull);
    FOR_EACH_INDEX(i, job.count) {
        Bits now = ((const Bits *)job.now)[i];
        Bits start = job.start ? ((const Bits *)job.start)[i] : poison;
        Bits expected = job.expected ? ((const Bits *)job.expected)[i] : now;
        if (now == start) {
            note(&own.unchanged, i);
            if (now != expected && !agrees(job, now, expected, &own.worst_error))
                note(&own.mismatches, i);
            continue;
        }
        if (job.expected && !agrees(job, now, expected, &own.worst_error))
            note(&own.mismatches, i);
        if (job.element >= ELEMENT_F16) {
            float size = fabsf((float)real_of(now, job.element));
            if (isnan(size))
                note(&own.nans, i);
            own.log_sum += size > 0 && size < INFINITY ? (own.log_count++, __log2f(size)) : 0;
        } else if (sizeof now == 4 && now) {
            unsigned exponent = (uint32_t)now >> 23 & 0xff, odd = (job.now / 4 + i) % 2;
            bool plausible = exponent > 127 - 40 && exponent < 127 + 40;
            own.words[0] += !odd, own.plausible_floats[0] += !odd && plausible;
            own.words[1] += odd, own.plausible_floats[1] += odd && plausible;
        }
    }
    add_up(&total->unchanged, own.unchanged);
    add_up(&total->nans, own.nans);
    add_up(&total->mismatches, own.mismatches);
    add_up(&total->log_sum, own.log_sum);
    add_up(&total->log_count, own.log_count);
    for (int odd = 0; odd < 2; odd++) {
        add_up(&total->words[odd], own.words[odd]);
        add_up(&total->plausible_floats[odd], own.plausible_floats[odd]);
    }
    if (own.worst_error > total->worst_error) // floats that are not negative order as integers do
        atomicMax((int *)&total->worst_error, __float_as_int(own.worst_error));
}

extern "C" __global__ void gpulap_survey(survey_job job, size_t element_bytes, survey *total) {
    WITH_BITS(element_bytes, take_survey, job, total);
}

// After a run that started with `pattern` in place of `start`: a byte that still holds it, and is
// not expected to, was not written. Those get their starting value back, in `now` and in
// `poisoned`, which has the pattern in all the others.
extern "C" __global__ void gpulap_settle(uint8_t *now, const uint8_t *start,
                                         const uint8_t *expected, uint8_t *poisoned, uint64_t bytes,
                                         uint8_t pattern) {
    FOR_EACH_INDEX(i, bytes) {
        bool unwritten = now[i] == pattern && (expected[i] != pattern || start[i] == pattern);
        poisoned[i] = unwritten ? start[i] : pattern;
        if (unwritten)
            now[i] = start[i];
    }
}
