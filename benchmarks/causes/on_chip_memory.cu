// Model-written pairs whose fault is in their use of shared, local or constant memory: see
// pairs.cuh.
#include "pairs.cuh"

enum { SIDE = 2048, N = 1 << 21 };

template <int PADDING> __device__ void turn_tile(const float *in, float *out) {
    __shared__ float tile[32][32 + PADDING];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x, y = threadIdx.y;
    for (int i = 0; i < 32; i += 8)
        tile[y + i][x] = in[(top + y + i) * 2 * SIDE + left + x];
    __syncthreads();
    for (int i = 0; i < 32; i += 8)
        out[(left + y + i) * SIDE + top + x] = tile[x][y + i]; // HOT tile: bank-conflict
}

__global__ void tile_slow(const float *in, float *out) {
    turn_tile<0>(in, out);
}

__global__ void tile_fixed(const float *in, float *out) {
    turn_tile<1>(in, out);
}

PAIR(tile) {
    float *in = randoms(2 * SIDE * SIDE);
    dim3 grid(2 * SIDE / 32, SIDE / 32), block(32, 8);
    COMPARE(float, 2 * SIDE * SIDE, (tile_slow<<<grid, block>>>(in, out)),
            (tile_fixed<<<grid, block>>>(in, out)));
}

// Each thread keeps a ring of 16 values in shared memory.
template <int THREAD_STEP, int SLOT_STEP>
__device__ void run_ring(const float *in, float *out, int steps) {
    __shared__ float rings[256 * 16];
    volatile float *ring = rings + threadIdx.x * THREAD_STEP;
    float x = in[thread_index()];
    for (int i = 0; i < 16; i++)
        ring[i * SLOT_STEP] = x + i;
    for (int i = 0; i < steps; i++) {
        volatile float *slot = &ring[i % 16 * SLOT_STEP];
        *slot = x = __sinf(x + *slot); // HOT ring: bank-conflict
    }
    out[thread_index()] = x;
}

__global__ void ring_slow(const float *in, float *out, int steps) {
    run_ring<16, 1>(in, out, steps);
}

__global__ void ring_fixed(const float *in, float *out, int steps) {
    run_ring<1, 256>(in, out, steps);
}

PAIR(ring) {
    float *in = randoms(N / 2);
    COMPARE(float, N / 2, (ring_slow<<<N / 512, 256>>>(in, out, 64)),
            (ring_fixed<<<N / 512, 256>>>(in, out, 64)));
}

// Each thread smooths its own run of 4 samples, which lie side by side.
__global__ void smooth_slow(const float *in, float *out, int taps) {
    __shared__ float samples[1024 + 64];
    for (int i = threadIdx.x; i < 1024 + 64; i += 256)
        samples[i] = in[blockIdx.x * 1024 + i];
    __syncthreads();
    for (int k = 0; k < 4; k++) {
        int at = 4 * threadIdx.x + k;
        float sum = 0;
        for (int i = 0; i < taps; i++)
            sum = 0.9f * sum + ((volatile float *)samples)[at + i]; // HOT smooth: bank-conflict
        out[blockIdx.x * 1024 + at] = sum;
    }
}

__global__ void smooth_fixed(const float *in, float *out, int taps) {
    __shared__ float samples[1024 + 64];
    for (int i = threadIdx.x; i < 1024 + 64; i += 256)
        samples[i] = in[blockIdx.x * 1024 + i];
    __syncthreads();
    for (int k = 0; k < 4; k++) {
        int at = threadIdx.x + 256 * k;
        float sum = 0;
        for (int i = 0; i < taps; i++)
            sum = 0.9f * sum + ((volatile float *)samples)[at + i];
        out[blockIdx.x * 1024 + at] = sum;
    }
}

PAIR(smooth) {
    float *in = randoms(2 * N + 64);
    COMPARE(float, 2 * N, (smooth_slow<<<N / 512, 256>>>(in, out, 48)),
            (smooth_fixed<<<N / 512, 256>>>(in, out, 48)));
}

// Each thread computes ROWS × ROWS elements of a matrix product, from tiles in shared memory.
template <int ROWS> __device__ void multiply(const float *a, const float *b, float *out, int n) {
    constexpr int TILE = 16 * ROWS;
    __shared__ float left[16][TILE + 4], right[16][TILE];
    int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * TILE, first = blockIdx.x * TILE;
    float sums[ROWS][ROWS] = {};
    for (int start = 0; start < n; start += 16) {
        for (int i = 0; i < TILE; i += 16) {
            left[y][x + i] = a[(start + y) * n + top + x + i];
            right[y][x + i] = b[(start + y) * n + first + x + i];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < ROWS; i++)
                for (int j = 0; j < ROWS; j++)
                    sums[i][j] += left[k][y * ROWS + i] * right[k][x + 16 * j]; // HOT product: l1
        __syncthreads();
    }
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < ROWS; j++)
            out[(top + y * ROWS + i) * n + first + x + 16 * j] = sums[i][j];
}

__global__ void product_slow(const float *a, const float *b, float *out, int n) {
    multiply<1>(a, b, out, n);
}

__global__ void __launch_bounds__(256, 2)
    product_fixed(const float *a, const float *b, float *out, int n) {
    multiply<8>(a, b, out, n);
}

PAIR(product) {
    float *a = randoms(SIDE * SIDE), *b = randoms(SIDE * SIDE);
    dim3 block(16, 16);
    COMPARE(float, SIDE *SIDE,
            (product_slow<<<dim3(SIDE / 16, SIDE / 16), block>>>(a, b, out, SIDE)),
            (product_fixed<<<dim3(SIDE / 128, SIDE / 128), block>>>(a, b, out, SIDE)));
}

// The most frequent of 32 classes in each thread's draws.
template <class Counts> __device__ void most_frequent(Counts count, int *out, int draws) {
    for (int i = 0; i < 32; i++)
        count(i) = 0;
    unsigned state = thread_index() * 747796405u;
    for (int i = 0; i < draws; i++) {
        state = state * 1664525u + 1013904223u;
        count(state >> 27)++; // HOT votes: local-memory
    }
    int most = 0;
    for (int i = 0; i < 32; i++)
        most = max(most, count(i));
    out[thread_index()] = most;
}

__global__ void votes_slow(int *out, int draws) {
    int counts[32];
    most_frequent([&](int i) -> int & { return counts[i]; }, out, draws);
}

__global__ void votes_fixed(int *out, int draws) {
    __shared__ int counts[32][128];
    most_frequent([&](int i) -> int & { return counts[i][threadIdx.x]; }, out, draws);
}

PAIR(votes) {
    COMPARE(int, N / 4, (votes_slow<<<N / 512, 128>>>(out, 128)),
            (votes_fixed<<<N / 512, 128>>>(out, 128)));
}

template <int UNROLL> __device__ void relax(const float *in, float *out, int rounds) {
    float cells[16];
    for (int i = 0; i < 16; i++)
        cells[i] = in[thread_index()] + i;
    for (int round = 0; round < rounds; round++) {
#pragma unroll UNROLL
        for (int i = 0; i < 15; i++)
            cells[i] = 0.5f * cells[i] + cells[i + 1]; // HOT cells: local-memory
    }
    out[thread_index()] = cells[0];
}

__global__ void cells_slow(const float *in, float *out, int rounds) {
    relax<1>(in, out, rounds);
}

__global__ void cells_fixed(const float *in, float *out, int rounds) {
    relax<15>(in, out, rounds);
}

PAIR(cells) {
    float *in = randoms(N);
    COMPARE(float, N, (cells_slow<<<N / 256, 256>>>(in, out, 16)),
            (cells_fixed<<<N / 256, 256>>>(in, out, 16)));
}

__device__ void run_filters(const float *in, float *out, int rounds) {
    float state[56], x = in[thread_index()], sum = 0;
    for (int i = 0; i < 56; i++)
        state[i] = x * i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < 56; i++)
            state[i] = state[i] * x + state[(i + 7) % 56] * 0.01f; // HOT spills: local-memory
    for (int i = 0; i < 56; i++)
        sum += state[i];
    out[thread_index()] = sum;
}

// The bounds leave it 32 registers.
__global__ void __launch_bounds__(256, 8) spills_slow(const float *in, float *out, int rounds) {
    run_filters(in, out, rounds);
}

__global__ void spills_fixed(const float *in, float *out, int rounds) {
    run_filters(in, out, rounds);
}

PAIR(spills) {
    float *in = randoms(N / 2);
    COMPARE(float, N / 2, (spills_slow<<<N / 512, 256>>>(in, out, 24)),
            (spills_fixed<<<N / 512, 256>>>(in, out, 24)));
}

__constant__ float curve[256];

__global__ void tone_curve_slow(const uchar4 *pixels, float *out) {
    uchar4 p = pixels[thread_index()];
    float sum = curve[p.x] + curve[p.y] + curve[p.z]; // HOT tone_curve: constant-memory
    out[thread_index()] = sum;
}

__global__ void tone_curve_fixed(const uchar4 *pixels, const float *table, float *out) {
    uchar4 p = pixels[thread_index()];
    out[thread_index()] = table[p.x] + table[p.y] + table[p.z];
}

static float *set_curve() {
    float *table = randoms(256);
    cudaMemcpyToSymbol(curve, table, sizeof curve, 0, cudaMemcpyDeviceToDevice);
    return table;
}

PAIR(tone_curve) {
    uchar4 *pixels = (uchar4 *)filled<unsigned>(2 * N, scramble);
    float *table = set_curve();
    COMPARE(float, 2 * N, (tone_curve_slow<<<N / 256, 512>>>(pixels, out)),
            (tone_curve_fixed<<<N / 256, 512>>>(pixels, table, out)));
}

// Eight filters, of which each thread uses one.
__global__ void phases_slow(const float *in, float *out, int taps) {
    float x = in[thread_index()], sum = 0;
    for (int i = 0; i < taps; i++)
        sum = sum * x + curve[i * 8 + threadIdx.x % 8]; // HOT phases: constant-memory
    out[thread_index()] = sum;
}

__global__ void phases_fixed(const float *in, const float *table, float *out, int taps) {
    float x = in[thread_index()], sum = 0;
    for (int i = 0; i < taps; i++)
        sum = sum * x + table[i * 8 + threadIdx.x % 8];
    out[thread_index()] = sum;
}

PAIR(phases) {
    float *in = randoms(N), *table = set_curve();
    COMPARE(float, N, (phases_slow<<<N / 256, 256>>>(in, out, 32)),
            (phases_fixed<<<N / 256, 256>>>(in, table, out, 32)));
}

template <bool BY_WARP> __device__ void block_total(const float *in, float *out) {
    __shared__ float total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 8; i++)
        sum += in[i * thread_count() + thread_index()];
    if (BY_WARP)
        sum = warp_sum(sum);
    if (!BY_WARP || threadIdx.x % 32 == 0)
        atomicAdd(&total, sum); // HOT block_sum: atomics
    __syncthreads();
    if (threadIdx.x == 0)
        out[blockIdx.x] = total;
}

__global__ void block_sum_slow(const float *in, float *out) {
    block_total<false>(in, out);
}

__global__ void block_sum_fixed(const float *in, float *out) {
    block_total<true>(in, out);
}

PAIR(block_sum) {
    float *in = randoms(4 * N);
    COMPARE(float, N / 512, (block_sum_slow<<<N / 512, 256>>>(in, out)),
            (block_sum_fixed<<<N / 512, 256>>>(in, out)));
}
