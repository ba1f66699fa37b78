// Model-written pairs whose fault is in how their work is spread over threads, blocks and SMs: see
// pairs.cuh.
#include "pairs.cuh"

enum { N = 1 << 21 };

// Work for the arithmetic units. It is a macro so that its time counts for the line that uses it.
#define ITERATE(x, steps, factor)                                                                  \
    for (int step = 0; step < (steps); step++)                                                     \
    x = x * (factor) + 0.25f

__device__ void shade(const float *in, float *out, int i, int steps) {
    float x = in[i];
    if (i % 4 == 0)
        ITERATE(x, steps, 0.91f); // HOT materials: divergence
    else if (i % 4 == 1)
        ITERATE(x, steps + 1, -0.92f); // HOT materials: divergence
    else if (i % 4 == 2)
        ITERATE(x, steps + 2, 0.93f); // HOT materials: divergence
    else
        ITERATE(x, steps + 3, -0.94f); // HOT materials: divergence
    out[i] = x;
}

__global__ void materials_slow(const float *in, float *out, int steps) {
    shade(in, out, thread_index(), steps);
}

__global__ void materials_fixed(const float *in, float *out, int steps) {
    shade(in, out, thread_index() / 128 * 128 + threadIdx.x % 32 * 4 + threadIdx.x / 32 % 4, steps);
}

PAIR(materials) {
    float *in = randoms(N);
    COMPARE(float, N, (materials_slow<<<N / 256, 256>>>(in, out, 512)),
            (materials_fixed<<<N / 256, 256>>>(in, out, 512)));
}

// One item in eight takes eight times as long.
__global__ void trips_slow(const int *steps, float *out) {
    float x = 1;
    int count = steps[thread_index()];
    ITERATE(x, count, 0.999f); // HOT trips: divergence
    out[thread_index()] = x;
}

__global__ void trips_fixed(const int *steps, float *out) {
    int i = threadIdx.x % 32 * 32 + thread_index() / 32 % 32 + thread_index() / 1024 * 1024;
    float x = 1;
    int count = steps[i];
    ITERATE(x, count, 0.999f);
    out[i] = x;
}

PAIR(trips) {
    int *steps = filled<int>(N, [](size_t i) { return i % 8 ? 256 : 2048; });
    COMPARE(float, N, (trips_slow<<<N / 256, 256>>>(steps, out)),
            (trips_fixed<<<N / 256, 256>>>(steps, out)));
}

// The first lane of each warp does its work.
__global__ void one_lane_slow(const float *in, float *out, int steps) {
    if (threadIdx.x % 32 == 0) {
        float x = in[thread_index() / 32];
        ITERATE(x, steps, 0.99f); // HOT one_lane: divergence
        out[thread_index() / 32] = x;
    }
}

__global__ void one_lane_fixed(const float *in, float *out, int steps) {
    float x = in[thread_index()];
    ITERATE(x, steps, 0.99f);
    out[thread_index()] = x;
}

PAIR(one_lane) {
    int n = 1 << 19;
    float *in = randoms(n);
    COMPARE(float, n, (one_lane_slow<<<n / 8, 256>>>(in, out, 512)),
            (one_lane_fixed<<<n / 256, 256>>>(in, out, 512)));
}

// The pairs from here to `few_blocks` differ only in their launch.
#define ITERATING_KERNEL(name)                                                                     \
    __global__ void name(const float *in, float *out, int n, int steps) {                          \
        for (int i = thread_index(); i < n; i += thread_count()) {                                 \
            float x = in[i];                                                                       \
            ITERATE(x, steps, 0.99f);                                                              \
            out[i] = x;                                                                            \
        }                                                                                          \
    }

ITERATING_KERNEL(eight_threads_slow) // HOT eight_threads: small-blocks
ITERATING_KERNEL(eight_threads_fixed)

PAIR(eight_threads) {
    int n = 1 << 19;
    float *in = randoms(n);
    COMPARE(float, n, (eight_threads_slow<<<n / 8, 8>>>(in, out, n, 2048)),
            (eight_threads_fixed<<<n / 256, 256>>>(in, out, n, 2048)));
}

ITERATING_KERNEL(extra_blocks_slow) // HOT extra_blocks: tail
ITERATING_KERNEL(extra_blocks_fixed)

PAIR(extra_blocks) {
    int n = (2 * sm_count() + 8) * 1024;
    float *in = randoms(n);
    COMPARE(float, n, (extra_blocks_slow<<<n / 1024, 1024>>>(in, out, n, 16384)),
            (extra_blocks_fixed<<<n / 128, 128>>>(in, out, n, 16384)));
}

ITERATING_KERNEL(second_wave_slow) // HOT second_wave: tail
ITERATING_KERNEL(second_wave_fixed)

PAIR(second_wave) {
    int sms = sm_count(), n = sms * (sms + 1) * 1024 / 4, shared_bytes = 96 << 10;
    float *in = randoms(n);
    for (auto kernel : {second_wave_slow, second_wave_fixed})
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
    COMPARE(float, n, (second_wave_slow<<<2 * sms + 20, 512, shared_bytes>>>(in, out, n, 1024)),
            (second_wave_fixed<<<2 * sms, 512, shared_bytes>>>(in, out, n, 1024)));
}

ITERATING_KERNEL(few_blocks_slow) // HOT few_blocks: small-grid
ITERATING_KERNEL(few_blocks_fixed)

PAIR(few_blocks) {
    float *in = randoms(N);
    COMPARE(float, N, (few_blocks_slow<<<32, 1024>>>(in, out, N, 512)),
            (few_blocks_fixed<<<N / 256, 256>>>(in, out, N, 512)));
}

__global__ void one_warp_slow(const float *a, const float *b, float *out) {
    int i = thread_index();
    out[i] = a[i] * b[i]; // HOT one_warp: small-blocks
}

__global__ void one_warp_fixed(const float *a, const float *b, float *out) {
    int i = thread_index();
    out[i] = a[i] * b[i];
}

PAIR(one_warp) {
    float *a = randoms(2 * N), *b = randoms(2 * N);
    COMPARE(float, 2 * N, (one_warp_slow<<<N / 16, 32>>>(a, b, out)),
            (one_warp_fixed<<<N / 128, 256>>>(a, b, out)));
}

__global__ void saxpy_slow(const float4 *x, float4 *out, int n) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        float4 v = x[i]; // HOT saxpy: small-grid
        out[i] = make_float4(2 * v.x + 1, 2 * v.y + 1, 2 * v.z + 1, 2 * v.w + 1);
    }
}

__global__ void saxpy_fixed(const float4 *x, float4 *out, int n) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        float4 v = x[i];
        out[i] = make_float4(2 * v.x + 1, 2 * v.y + 1, 2 * v.z + 1, 2 * v.w + 1);
    }
}

PAIR(saxpy) {
    float4 *x = (float4 *)randoms(4 * N);
    COMPARE(float, 4 * N, (saxpy_slow<<<16, 512>>>(x, (float4 *)out, N)),
            (saxpy_fixed<<<N / 256, 256>>>(x, (float4 *)out, N)));
}

// In each round another warp has the long turn, and the others wait for it.
template <bool WAITS> __device__ void take_turns(const float *in, float *out, int steps) {
    float x = in[thread_index()];
    for (int round = 0; round < 32; round++) {
        int count = threadIdx.x / 32 == round ? steps : 16;
        ITERATE(x, count, 0.99f);
        if (WAITS)
            __syncthreads(); // HOT turns: barrier
    }
    out[thread_index()] = x;
}

__global__ void turns_slow(const float *in, float *out, int steps) {
    take_turns<true>(in, out, steps);
}

__global__ void turns_fixed(const float *in, float *out, int steps) {
    take_turns<false>(in, out, steps);
}

PAIR(turns) {
    int blocks = 2 * sm_count();
    float *in = randoms(blocks * 1024);
    COMPARE(float, blocks * 1024, (turns_slow<<<blocks, 1024>>>(in, out, 2048)),
            (turns_fixed<<<blocks, 1024>>>(in, out, 2048)));
}

// One thread adds up the block's values while the rest wait.
__global__ void normalise_slow(const float *in, float *out) {
    __shared__ float values[1024], total;
    float x = values[threadIdx.x] = in[thread_index()];
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int i = 0; i < blockDim.x; i++)
            sum += values[i];
        total = sum;
    }
    __syncthreads(); // HOT normalise: barrier
    out[thread_index()] = 512 * x / total;
}

// A warp takes the 1,024 values.
__global__ void normalise_fixed(const float *in, float *out) {
    int first = thread_index() / 32 * 1024 + threadIdx.x % 32;
    float values[32], sum = 0;
    for (int i = 0; i < 32; i++)
        sum += values[i] = in[first + 32 * i];
    float scale = 512 / warp_sum(sum);
    for (int i = 0; i < 32; i++)
        out[first + 32 * i] = values[i] * scale;
}

PAIR(normalise) {
    float *in = randoms(4 * N);
    COMPARE(float, 4 * N, (normalise_slow<<<N / 256, 1024>>>(in, out)),
            (normalise_fixed<<<N / 1024, 128>>>(in, out)));
}

// A block for each segment, of which one is far longer than the rest.
__global__ void segments_slow(const int *starts, const float *in, float *out, int steps) {
    for (int i = starts[blockIdx.x] + threadIdx.x; i < starts[blockIdx.x + 1]; i += blockDim.x) {
        float x = in[i];
        ITERATE(x, steps, 0.99f); // HOT segments: imbalance
        out[i] = x;
    }
}

ITERATING_KERNEL(segments_fixed)

PAIR(segments) {
    int blocks = 2048, extra = 1 << 16, n = blocks * 512 + extra;
    int *starts = filled<int>(blocks + 1, [=](size_t i) { return 512 * i + (i > 700) * extra; });
    float *in = randoms(n);
    COMPARE(float, n, (segments_slow<<<blocks, 256>>>(starts, in, out, 1024)),
            (segments_fixed<<<n / 256, 256>>>(in, out, n, 1024)));
}

// Row r of a triangle has r + 1 steps, and each block takes a run of rows.
template <bool DEALT> __device__ void sum_triangle(float *out, int rows) {
    int each = rows / gridDim.x;
    for (int k = 0; k < each; k++) {
        int row = DEALT ? k * gridDim.x + blockIdx.x : blockIdx.x * each + k;
        float x = threadIdx.x;
        ITERATE(x, row + 1, 0.999f); // HOT triangle: imbalance
        out[row * blockDim.x + threadIdx.x] = x;
    }
}

__global__ void triangle_slow(float *out, int rows) {
    sum_triangle<false>(out, rows);
}

__global__ void triangle_fixed(float *out, int rows) {
    sum_triangle<true>(out, rows);
}

PAIR(triangle) {
    int blocks = sm_count(), rows = 24 * blocks;
    COMPARE(float, rows * 1024, (triangle_slow<<<blocks, 1024>>>(out, rows)),
            (triangle_fixed<<<blocks, 1024>>>(out, rows)));
}

// The slow kernel is launched for each row, and the fixed one for all.
__global__ void rows_slow(const float *in, float *out) {
    out[thread_index()] = 2 * in[thread_index()]; // HOT rows: launch, of 64 launches
}

__global__ void rows_fixed(const float *in, float *out) {
    out[thread_index()] = 2 * in[thread_index()];
}

PAIR(rows) {
    int width = 1 << 16;
    float *in = randoms(64 * width);
    auto launch_each = [&](float *out) {
        for (int row = 0; row < 64; row++)
            rows_slow<<<width / 256, 256>>>(in + row * width, out + row * width);
    };
    COMPARE(float, 64 * width, launch_each(out), (rows_fixed<<<width / 8, 512>>>(in, out)));
}
