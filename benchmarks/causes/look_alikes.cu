// Model-written pairs whose fault is easily taken for another: see pairs.cuh.
#include "pairs.cuh"

enum { N = 1 << 22, BLOCKS = N / 256 };

// Each pass reads 16 MB, which stays in L2.
__global__ void moments_slow(const float4 *in, float *out, int n, int passes) {
    float sum = 0;
    for (int pass = 0; pass < passes; pass++) {
#pragma unroll 4
        for (int i = thread_index(); i < n; i += thread_count()) {
            float4 v = __ldcg(&in[i]); // HOT moments: l2
            sum += (v.x + v.y + v.z + v.w) * pass;
        }
    }
    out[thread_index()] = sum;
}

__global__ void moments_fixed(const float4 *in, float *out, int n, int passes) {
    float sum = 0;
#pragma unroll 4
    for (int i = thread_index(); i < n; i += thread_count()) {
        float4 v = in[i];
        for (int pass = 0; pass < passes; pass++)
            sum += (v.x + v.y + v.z + v.w) * pass;
    }
    out[thread_index()] = sum;
}

PAIR(moments) {
    float4 *in = (float4 *)randoms(N);
    COMPARE(float, N / 16, (moments_slow<<<1024, 256>>>(in, out, N / 4, 16)),
            (moments_fixed<<<1024, 256>>>(in, out, N / 4, 16)));
}

// Each block takes a window of a signal that its neighbours read too, 4 bytes at a time.
template <int WINDOWS> __device__ void sum_windows(const float *in, float *out, int rows) {
    int first = blockIdx.x * WINDOWS;
    float sums[WINDOWS] = {};
    for (int row = 0; row < rows; row++) {
        float value = in[(row * 64 + first / 64) % 16384 * 256 + threadIdx.x]; // HOT windows: l2
        for (int k = 0; k < WINDOWS; k++)
            sums[k] += value * (first + k);
    }
    for (int k = 0; k < WINDOWS; k++)
        out[(first + k) * 256 + threadIdx.x] = sums[k];
}

__global__ void windows_slow(const float *in, float *out, int rows) {
    sum_windows<1>(in, out, rows);
}

__global__ void windows_fixed(const float *in, float *out, int rows) {
    sum_windows<8>(in, out, rows);
}

PAIR(windows) {
    float *in = randoms(N);
    COMPARE(float, N / 2, (windows_slow<<<8192, 256>>>(in, out, 256)),
            (windows_fixed<<<1024, 256>>>(in, out, 256)));
}

// A barrier after every step, though no thread needs another's value.
template <bool WAITS> __device__ void step_along(const float *in, float *out, int steps) {
    float x = in[thread_index()];
    for (int i = 0; i < steps; i++) {
        x = x * 0.99f + 0.5f;
        if (WAITS)
            __syncthreads(); // HOT lockstep: barrier
    }
    out[thread_index()] = x;
}

__global__ void lockstep_slow(const float *in, float *out, int steps) {
    step_along<true>(in, out, steps);
}

__global__ void lockstep_fixed(const float *in, float *out, int steps) {
    step_along<false>(in, out, steps);
}

PAIR(lockstep) {
    float *in = randoms(N / 4);
    COMPARE(float, N / 4, (lockstep_slow<<<1024, 1024>>>(in, out, 512)),
            (lockstep_fixed<<<1024, 1024>>>(in, out, 512)));
}

// The index of an element of a tensor, split into four and put together in another order.
template <class Index> __device__ void turn_index(float *out, Index a, Index b, Index c) {
    Index i = thread_index(), x = i % a, y = i / a % b, z = i / a / b % c; // HOT indices: integer
    out[i] = x + 3 * y + 5 * z;
}

__global__ void indices_slow(float *out, size_t a, size_t b, size_t c) {
    turn_index(out, a, b, c);
}

__global__ void indices_fixed(float *out) {
    turn_index(out, 24u, 56u, 56u);
}

PAIR(indices) {
    COMPARE(float, 2 * N, (indices_slow<<<BLOCKS / 2, 1024>>>(out, 24, 56, 56)),
            (indices_fixed<<<BLOCKS / 2, 1024>>>(out)));
}

__global__ void waves_slow(const float *in, float *out, int count) {
    float x = in[thread_index()], sum = 0;
    for (int k = 0; k < count; k++)
        sum += sinf(x + k); // HOT waves: special-function
    out[thread_index()] = sum;
}

__global__ void waves_fixed(const float *in, float *out, int count) {
    float x = in[thread_index()];
    out[thread_index()] = __sinf(x + (count - 1) / 2.0f) * __sinf(count / 2.0f) * 2.0858296f;
}

PAIR(waves) {
    float *in = randoms(N);
    COMPARE(float, N, (waves_slow<<<BLOCKS, 256>>>(in, out, 32)),
            (waves_fixed<<<BLOCKS, 256>>>(in, out, 32)));
}

__global__ void quotients_slow(const float *in, float *out, int count) {
    float x = in[thread_index()], sum = 0;
    for (int k = 0; k < count; k++)
        sum = (sum + 1) / (x + 1); // HOT quotients: special-function
    out[thread_index()] = sum;
}

__global__ void quotients_fixed(const float *in, float *out, int count) {
    float reciprocal = 1 / (in[thread_index()] + 1), sum = 0;
    for (int k = 0; k < count; k++)
        sum = (sum + 1) * reciprocal;
    out[thread_index()] = sum;
}

PAIR(quotients) {
    float *in = randoms(N);
    COMPARE(float, N, (quotients_slow<<<BLOCKS, 256>>>(in, out, 64)),
            (quotients_fixed<<<BLOCKS, 256>>>(in, out, 64)));
}

template <class Real> __device__ void sum_bells(const float *in, float *out, int count) {
    float x = in[thread_index()], sum = 0;
    for (int k = 0; k < count; k++)
        sum += exp(Real(-0.5) * (x - k) * (x - k)); // HOT bells: double-precision
    out[thread_index()] = sum;
}

__global__ void bells_slow(const float *in, float *out, int count) {
    sum_bells<double>(in, out, count);
}

__global__ void bells_fixed(const float *in, float *out, int count) {
    sum_bells<float>(in, out, count);
}

PAIR(bells) {
    float *in = randoms(N);
    COMPARE(float, N, (bells_slow<<<BLOCKS, 256>>>(in, out, 16)),
            (bells_fixed<<<BLOCKS, 256>>>(in, out, 16)));
}

// Odd and even items take different functions.
__device__ void odd_or_even(const float *in, float *out, int i, int count) {
    float x = in[i];
    for (int k = 0; k < count; k++)
        x = i % 2 ? sqrtf(x + 1) : logf(x + 2); // HOT parity: divergence
    out[i] = x;
}

__global__ void parity_slow(const float *in, float *out, int count) {
    odd_or_even(in, out, thread_index(), count);
}

__global__ void parity_fixed(const float *in, float *out, int count) {
    odd_or_even(in, out, thread_index() / 64 * 64 + threadIdx.x % 32 * 2 + threadIdx.x / 32 % 2,
                count);
}

PAIR(parity) {
    float *in = randoms(N);
    COMPARE(float, N, (parity_slow<<<BLOCKS, 256>>>(in, out, 32)),
            (parity_fixed<<<BLOCKS, 256>>>(in, out, 32)));
}

// Each thread follows 16 lists, one after another or side by side.
template <int AT_ONCE> __device__ void follow_lists(const int *next, int *out, int steps) {
#pragma unroll 1
    for (int first = 0; first < 16; first += AT_ONCE) {
        int at[AT_ONCE];
        for (int k = 0; k < AT_ONCE; k++)
            at[k] = (first + k) * thread_count() + thread_index();
        for (int step = 0; step < steps; step++)
            for (int k = 0; k < AT_ONCE; k++)
                at[k] = next[at[k]]; // HOT lists: memory-latency
        for (int k = 0; k < AT_ONCE; k++)
            out[(first + k) * thread_count() + thread_index()] = at[k];
    }
}

__global__ void lists_slow(const int *next, int *out, int steps) {
    follow_lists<1>(next, out, steps);
}

__global__ void lists_fixed(const int *next, int *out, int steps) {
    follow_lists<16>(next, out, steps);
}

PAIR(lists) {
    int count = 16 * 256 * 256;
    int *next = filled<int>(4 * N, [=](size_t i) { return (i + count) % (4 * N); });
    COMPARE(int, count, (lists_slow<<<256, 256>>>(next, out, 16)),
            (lists_fixed<<<256, 256>>>(next, out, 16)));
}

// A warp for each row of a sparse matrix. One row in each block is long.
__global__ void long_rows_slow(const float *in, float *out, int steps) {
    int count = threadIdx.x / 32 == 0 ? 32 * steps : steps / 32;
    float x = in[thread_index()];
    for (int i = 0; i < count; i++)
        x = x * 0.99f + 0.5f; // HOT long_rows: imbalance
    out[thread_index()] = x;
}

// Each warp takes one long row, and then its share of the short ones.
__global__ void long_rows_fixed(const float *in, float *out, int steps) {
    for (int row = 0; row < 32; row++) {
        int i = thread_index() / 32 * 1024 + row * 32 + threadIdx.x % 32;
        int count = row == 0 ? 32 * steps : steps / 32;
        float x = in[i];
        for (int k = 0; k < count; k++)
            x = x * 0.99f + 0.5f;
        out[i] = x;
    }
}

PAIR(long_rows) {
    float *in = randoms(N / 2);
    COMPARE(float, N / 2, (long_rows_slow<<<N / 2048, 1024>>>(in, out, 256)),
            (long_rows_fixed<<<N / 32768, 512>>>(in, out, 256)));
}

// Most pixels are black, so their updates of shared memory collide.
template <bool SKIPS_BLACK> __device__ void count_shades(const unsigned *pixels, int *out) {
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    int black = 0;
    for (int i = 0; i < 16; i++) {
        unsigned word = pixels[i * thread_count() + thread_index()];
        for (int shift = 0; shift < 32; shift += 8) {
            unsigned shade = word >> shift & 255;
            if (SKIPS_BLACK && !shade)
                black += 2;
            else
                atomicAdd(&bins[shade], 2 + shade); // HOT shades: atomics
        }
    }
    if (SKIPS_BLACK)
        atomicAdd(&bins[0], black);
    __syncthreads();
    out[thread_index()] = bins[threadIdx.x];
}

__global__ void shades_slow(const unsigned *pixels, int *out) {
    count_shades<false>(pixels, out);
}

__global__ void shades_fixed(const unsigned *pixels, int *out) {
    count_shades<true>(pixels, out);
}

PAIR(shades) {
    unsigned *pixels = filled<unsigned>(
        2 * N, [](size_t i) { return random_at(i) < 0.05f ? scramble(i + 1) : 0; });
    COMPARE(int, N / 8, (shades_slow<<<BLOCKS / 8, 256>>>(pixels, out)),
            (shades_fixed<<<BLOCKS / 8, 256>>>(pixels, out)));
}
