// Model-written pairs, by a writer who had not seen gpulap's rules: see pairs.cuh.
#include "pairs.cuh"

#include <cuda_fp16.h>

// Runs 16-state Markov chains to their steady state, 16 chains to a warp, on the tensor cores.
// `moves` is the transition matrix by columns. The chain mixes within 16 steps.
__device__ inline unsigned two_halves(const __half *matrix, int row, int col) {
    return *(const unsigned *)(matrix + row * 16 + col);
}
__device__ inline void store_two(float *matrix, int row, int col, unsigned bits) {
    __half2_raw raw;
    raw.x = bits & 0xffff, raw.y = bits >> 16;
    *(float2 *)(matrix + row * 16 + col) = __half22float2(raw);
}
#define MMA(d0, d1, a, b0, b1)                                                                     \
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1},{%2,%3,%4,%5},{%6,%7},{%8,%8};" \
        : "=r"(d0), "=r"(d1)                                                                       \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "r"(0))
#define STEP(y, x, p)                                                                              \
    MMA(y[0], y[1], x, p[0], p[2]);                                                                \
    MMA(y[2], y[3], x, p[1], p[3])

__global__ void markov_slow(const __half *start, const __half *moves, float *out) {
    int tile = thread_index() / 32 * 256, row = threadIdx.x % 32 / 4, col = threadIdx.x % 4 * 2;
    unsigned x[4], y[4], p[4];
    for (int r = 0; r < 4; r++) {
        x[r] = two_halves(start + tile, row + r % 2 * 8, col + r / 2 * 8);
        p[r] = two_halves(moves, row + r % 2 * 8, col + r / 2 * 8);
    }
#pragma unroll 8
    for (int s = 0; s < 1024; s += 2) {
        STEP(y, x, p); // HOT markov: tensor
        STEP(x, y, p); // HOT markov: tensor
    }
    for (int r = 0; r < 4; r++)
        store_two(out + tile, row + r % 2 * 8, col + r / 2 * 8, x[r]);
}
__global__ void markov_fixed(const __half *start, const __half *moves, float *out) {
    int tile = thread_index() / 32 * 256, row = threadIdx.x % 32 / 4, col = threadIdx.x % 4 * 2;
    unsigned x[4], y[4], p[4];
    for (int r = 0; r < 4; r++) {
        x[r] = two_halves(start + tile, row + r % 2 * 8, col + r / 2 * 8);
        p[r] = two_halves(moves, row + r % 2 * 8, col + r / 2 * 8);
    }
#pragma unroll 8
    for (int s = 0; s < 16; s += 2) {
        STEP(y, x, p);
        STEP(x, y, p);
    }
    for (int r = 0; r < 4; r++)
        store_two(out + tile, row + r % 2 * 8, col + r / 2 * 8, x[r]);
}
PAIR(markov) {
    const int tiles = 8192, n = tiles * 256;
    auto *start = filled<__half>(n, [](size_t i) { return __float2half(random_at(i)); });
    auto *moves = filled<__half>(
        256, [](size_t i) { return __float2half(1 / 32.f + (i / 16 == (i + 1) % 16 ? 0.5f : 0)); });
    COMPARE(float, n, (markov_slow<<<tiles / 4, 128>>>(start, moves, out)),
            (markov_fixed<<<tiles / 4, 128>>>(start, moves, out)));
}

// Applies weight decay to the 48 small bias vectors of a network.
__global__ void decay_slow(const float *bias, int layer, float keep, float *out) {
    int i = layer * blockDim.x + threadIdx.x;
    out[i] = keep * bias[i]; // HOT decay: launch, of 48 launches
}
__global__ void decay_fixed(const float *bias, float keep, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = keep * bias[i];
}
PAIR(decay) {
    float *bias = randoms(48 * 128);
    auto each_layer = [&](float *out) {
        for (int layer = 0; layer < 48; layer++)
            decay_slow<<<1, 128>>>(bias, layer, .9f, out);
    };
    COMPARE(float, 48 * 128, each_layer(out), (decay_fixed<<<48, 128>>>(bias, .9f, out)));
}

// Splits the frames of a 64-electrode recording into one track for each electrode.
__global__ void tracks_slow(const float *frames, int length, float gain, float *out) {
    int i = thread_index(), electrode = i % 64, t = i / 64;
    float volts = gain * frames[i];
    out[electrode * length + t] = volts; // HOT tracks: uncoalesced
}
__global__ void tracks_fixed(const float *frames, int length, float gain, float *out) {
    __shared__ float tile[32][65];
    for (int i = threadIdx.x; i < 2048; i += 256)
        tile[i / 64][i % 64] = gain * frames[blockIdx.x * 2048 + i];
    __syncthreads();
    for (int i = threadIdx.x; i < 2048; i += 256)
        out[i / 32 * length + blockIdx.x * 32 + i % 32] = tile[i % 32][i / 32];
}
PAIR(tracks) {
    const int length = 80000, n = 64 * length;
    float *frames = randoms(n);
    COMPARE(float, n, (tracks_slow<<<n / 256, 256>>>(frames, length, 3.f, out)),
            (tracks_fixed<<<length / 32, 256>>>(frames, length, 3.f, out)));
}

// The best value that fits each traveller's bag: a 0/1 knapsack with a thread to a traveller.
__global__ void knapsack_slow(const float *value, const int *weight, int items, float *out) {
    __shared__ float table[128][32];
    float *best = table[threadIdx.x];
    for (int c = 0; c < 32; c++)
        best[c] = 0;
    for (int item = 0; item < items; item++) {
        float v = value[item * thread_count() + thread_index()];
        int w = weight[item];
        for (int c = 31; c >= w; c--)
            best[c] = fmaxf(best[c], best[c - w] + v); // HOT knapsack: bank-conflict
    }
    out[thread_index()] = best[31];
}
__global__ void knapsack_fixed(const float *value, const int *weight, int items, float *out) {
    __shared__ float table[128][33];
    float *best = table[threadIdx.x];
    for (int c = 0; c < 32; c++)
        best[c] = 0;
    for (int item = 0; item < items; item++) {
        float v = value[item * thread_count() + thread_index()];
        int w = weight[item];
        for (int c = 31; c >= w; c--)
            best[c] = fmaxf(best[c], best[c - w] + v);
    }
    out[thread_index()] = best[31];
}
PAIR(knapsack) {
    const int n = 1 << 17, items = 12;
    float *value = randoms(n * items);
    int *weight = filled<int>(items, [](size_t i) { return 2 + scramble(i) % 7; });
    COMPARE(float, n, (knapsack_slow<<<n / 128, 128>>>(value, weight, items, out)),
            (knapsack_fixed<<<n / 128, 128>>>(value, weight, items, out)));
}

// The mean square of the residuals of a fit.
__global__ void residual_slow(const float *seen, const float *model, int n, float *out) {
    __shared__ float block_total;
    if (threadIdx.x == 0)
        block_total = 0;
    __syncthreads();
    for (int i = thread_index(); i < n; i += thread_count()) {
        float miss = seen[i] - model[i];
        atomicAdd(&block_total, miss * miss); // HOT residual: atomics
    }
    __syncthreads();
    if (threadIdx.x == 0)
        atomicAdd(out, block_total / n);
}
__global__ void residual_fixed(const float *seen, const float *model, int n, float *out) {
    __shared__ float warp_total[4];
    float sum = 0;
    for (int i = thread_index(); i < n; i += thread_count()) {
        float miss = seen[i] - model[i];
        sum += miss * miss;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        warp_total[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0)
        atomicAdd(out, (warp_total[0] + warp_total[1] + warp_total[2] + warp_total[3]) / n);
}
PAIR(residual) {
    const int n = 1 << 20, blocks = 8 * sm_count();
    float *seen = randoms(n);
    float *model = filled<float>(n, [](size_t i) { return 10 * random_at(i + 5); });
    COMPARE(float, 1, (residual_slow<<<blocks, 128>>>(seen, model, n, out)),
            (residual_fixed<<<blocks, 128>>>(seen, model, n, out)));
}

// The peak of each seismometer's signal after a 32-tap filter, with a ring of past samples.
struct Taps {
    float at[32];
};

__global__ void tremor_slow(const short *samples, int length, Taps taps, float *out) {
    float ring[32] = {}, peak = 0;
    for (int t = 0; t < length; t++) {
        ring[t & 31] = samples[t * thread_count() + thread_index()];
        float y = 0;
        for (int k = 0; k < 32; k++)
            y += taps.at[k] * ring[(t - k) & 31]; // HOT tremor: local-memory
        peak = fmaxf(peak, fabsf(y));
    }
    out[thread_index()] = peak;
}
__global__ void tremor_fixed(const short *samples, int length, Taps taps, float *out) {
    float ring[32] = {}, peak = 0;
    for (int lap = 0; lap < length; lap += 32) {
#pragma unroll
        for (int t = 0; t < 32; t++) {
            ring[t] = samples[(lap + t) * thread_count() + thread_index()];
            float y = 0;
#pragma unroll
            for (int k = 0; k < 32; k++)
                y += taps.at[k] * ring[(t - k) & 31];
            peak = fmaxf(peak, fabsf(y));
        }
    }
    out[thread_index()] = peak;
}
PAIR(tremor) {
    const int n = 1 << 17, length = 96;
    Taps taps;
    for (int k = 0; k < 32; k++)
        taps.at[k] = (1 - cosf(6.2832f * (k + .5f) / 32)) / 32;
    short *samples = filled<short>(n * length, [](size_t i) { return (scramble(i) >> 22) - 512; });
    COMPARE(float, n, (tremor_slow<<<n / 128, 128>>>(samples, length, taps, out)),
            (tremor_fixed<<<n / 128, 128>>>(samples, length, taps, out)));
}
