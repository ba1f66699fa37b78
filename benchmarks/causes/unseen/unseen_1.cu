// Model-written pairs, by a writer who had not seen gpulap's rules: see pairs.cuh.
#include "pairs.cuh"

// One explicit step of heat flow on a plate whose edges stay at zero.
constexpr int PLATE = 2048;

__global__ void plate_slow(const float *t, float *out) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y;
    if (row < 1 || col < 1 || row >= PLATE - 1 || col >= PLATE - 1)
        return;
    int i = row * PLATE + col, w = PLATE;
    out[i] = .2f * (t[i] + t[i - 1] + t[i + 1] + t[i - w] + t[i + w]); // HOT plate: uncoalesced
}
__global__ void plate_fixed(const float *t, float *out) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
    if (row < 1 || col < 1 || row >= PLATE - 1 || col >= PLATE - 1)
        return;
    int i = row * PLATE + col, w = PLATE;
    out[i] = .2f * (t[i] + t[i - 1] + t[i + 1] + t[i - w] + t[i + w]);
}
PAIR(plate) {
    float *t = randoms(PLATE * PLATE);
    dim3 grid(PLATE / 256, PLATE);
    COMPARE(float, PLATE *PLATE, (plate_slow<<<grid, 256>>>(t, out)),
            (plate_fixed<<<grid, 256>>>(t, out)));
}

// Attention scores Q * K^T for windows of 32 tokens, one window to a block.
__global__ void scores_slow(const float *queries, const float *keys, float *out) {
    __shared__ float q[32][32], k[32][32];
    int x = threadIdx.x, base = blockIdx.x * 1024;
    for (int y = threadIdx.y; y < 32; y += 8) {
        q[y][x] = queries[base + y * 32 + x];
        k[y][x] = keys[base + y * 32 + x];
    }
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y) {
        float dot = 0;
#pragma unroll 2
        for (int d = 0; d < 32; d++)
            dot += q[y][d] * k[x][d]; // HOT scores: bank-conflict
        out[base + y * 32 + x] = dot * 0.17678f;
    }
}
__global__ void scores_fixed(const float *queries, const float *keys, float *out) {
    __shared__ float q[32][32], k[32][33];
    int x = threadIdx.x, base = blockIdx.x * 1024;
    for (int y = threadIdx.y; y < 32; y += 8) {
        q[y][x] = queries[base + y * 32 + x];
        k[y][x] = keys[base + y * 32 + x];
    }
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y) {
        float dot = 0;
#pragma unroll 2
        for (int d = 0; d < 32; d++)
            dot += q[y][d] * k[x][d];
        out[base + y * 32 + x] = dot * 0.17678f;
    }
}
PAIR(scores) {
    const int windows = 2048, n = windows * 1024;
    float *queries = randoms(n);
    float *keys = filled<float>(n, [](size_t i) { return random_at(i + 77); });
    dim3 block(32, 8);
    COMPARE(float, n, (scores_slow<<<windows, block>>>(queries, keys, out)),
            (scores_fixed<<<windows, block>>>(queries, keys, out)));
}

// How many of each weather station's readings share its most common wind direction.
constexpr int SECTORS = 36;

__global__ void windrose_slow(const unsigned char *sector, int stations, int hours, int *out) {
    int s = thread_index();
    int count[SECTORS] = {};
    for (int h = 0; h < hours; h++) {
        int from = sector[h * stations + s];
        count[from]++; // HOT windrose: local-memory
    }
    int most = 0;
    for (int b = 0; b < SECTORS; b++)
        most = max(most, count[b]);
    out[s] = most;
}
__global__ void windrose_fixed(const unsigned char *sector, int stations, int hours, int *out) {
    __shared__ int count[SECTORS][128];
    int s = thread_index();
    for (int b = 0; b < SECTORS; b++)
        count[b][threadIdx.x] = 0;
    for (int h = 0; h < hours; h++) {
        int from = sector[h * stations + s];
        count[from][threadIdx.x]++;
    }
    int most = 0;
    for (int b = 0; b < SECTORS; b++)
        most = max(most, count[b][threadIdx.x]);
    out[s] = most;
}
PAIR(windrose) {
    const int n = 192 * 1024, hours = 72;
    auto *sector = filled<unsigned char>(n * hours, [](size_t i) { return scramble(i) % SECTORS; });
    COMPARE(int, n, (windrose_slow<<<n / 128, 128>>>(sector, n, hours, out)),
            (windrose_fixed<<<n / 128, 128>>>(sector, n, hours, out)));
}

// Expands mu-law telephone audio through a table.
__constant__ float mulaw_table[256];

__global__ void mulaw_slow(const unsigned char *codes, int n, float gain, float *out) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        int code = codes[i];
        out[i] = gain * mulaw_table[code]; // HOT mulaw: constant-memory
    }
}
__global__ void mulaw_fixed(const unsigned char *codes, const float *__restrict__ table, int n,
                            float gain, float *out) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        int code = codes[i];
        out[i] = gain * table[code];
    }
}
PAIR(mulaw) {
    const int n = 1 << 22;
    float host[256];
    for (int c = 0; c < 256; c++)
        host[c] = (c & 128 ? -1 : 1) * (powf(256, (c & 127) / 127.f) - 1) / 255;
    cudaMemcpyToSymbol(mulaw_table, host, sizeof host);
    float *table = filled<float>(256, [&](size_t c) { return host[c]; });
    auto *codes = filled<unsigned char>(n, [](size_t i) { return scramble(i) >> 24; });
    COMPARE(float, n, (mulaw_slow<<<4096, 256>>>(codes, n, 8.f, out)),
            (mulaw_fixed<<<4096, 256>>>(codes, table, n, 8.f, out)));
}

// The energy spectrum of a detector's hits, in 64 channels.
__global__ void spectrum_slow(const float *energy, int n, int *out) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        int channel = min(63, (int)(energy[i] * 64));
        atomicAdd(&out[channel], 1); // HOT spectrum: atomics
    }
}
__global__ void spectrum_fixed(const float *energy, int n, int *out) {
    __shared__ int counts[64];
    if (threadIdx.x < 64)
        counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = thread_index(); i < n; i += thread_count()) {
        int channel = min(63, (int)(energy[i] * 64));
        atomicAdd(&counts[channel], 1);
    }
    __syncthreads();
    if (threadIdx.x < 64)
        atomicAdd(&out[threadIdx.x], counts[threadIdx.x]);
}
PAIR(spectrum) {
    const int n = 1 << 20, blocks = 2 * sm_count();
    float *energy = randoms(n);
    COMPARE(int, 64, (spectrum_slow<<<blocks, 512>>>(energy, n, out)),
            (spectrum_fixed<<<blocks, 512>>>(energy, n, out)));
}

// The speed of raindrops that fall against quadratic drag.
__global__ void raindrop_slow(const float *drag, int steps, float *out) {
    int i = thread_index();
    float k = 0.1f + drag[i], v = 0;
    for (int s = 0; s < steps; s++)
        v += 0.002 * (9.81 - k * v * v); // HOT raindrop: double-precision
    out[i] = v;
}
__global__ void raindrop_fixed(const float *drag, int steps, float *out) {
    int i = thread_index();
    float k = 0.1f + drag[i], v = 0;
    for (int s = 0; s < steps; s++)
        v += 0.002f * (9.81f - k * v * v);
    out[i] = v;
}
PAIR(raindrop) {
    const int n = 1 << 20;
    float *drag = randoms(n);
    COMPARE(float, n, (raindrop_slow<<<n / 256, 256>>>(drag, 150, out)),
            (raindrop_fixed<<<n / 256, 256>>>(drag, 150, out)));
}
