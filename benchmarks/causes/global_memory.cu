// Model-written pairs whose fault is in their use of global memory: see pairs.cuh.
#include "pairs.cuh"

enum { SIDE = 2048, N = 1 << 23 };

__global__ void transpose_slow(const float *in, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int row = y; row < y + 32; row += 8)
        out[x * SIDE + row] = in[row * SIDE + x]; // HOT transpose: uncoalesced
}

__global__ void transpose_fixed(const float *in, float *out) {
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int i = 0; i < 32; i += 8)
        tile[threadIdx.y + i][threadIdx.x] =
            in[(top + threadIdx.y + i) * SIDE + left + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 32; i += 8)
        out[(left + threadIdx.y + i) * SIDE + top + threadIdx.x] =
            tile[threadIdx.x][threadIdx.y + i];
}

PAIR(transpose) {
    float *in = randoms(SIDE * SIDE);
    dim3 grid(SIDE / 32, SIDE / 32), block(32, 8);
    COMPARE(float, SIDE *SIDE, (transpose_slow<<<grid, block>>>(in, out)),
            (transpose_fixed<<<grid, block>>>(in, out)));
}

struct Particle {
    float position[3], velocity[3], mass, charge;
};

__global__ void masses_slow(const Particle *particles, float *out) {
    int i = thread_index();
    out[i] = 9.81f * particles[i].mass; // HOT masses: uncoalesced
}

__global__ void masses_fixed(const float *mass, float *out) {
    int i = thread_index();
    out[i] = 9.81f * mass[i];
}

PAIR(masses) {
    int n = 1 << 21;
    Particle *particles = (Particle *)randoms(8 * n);
    float *mass = filled<float>(n, [](size_t i) { return random_at(8 * i + 6); });
    COMPARE(float, n, (masses_slow<<<n / 512, 512>>>(particles, out)),
            (masses_fixed<<<n / 512, 512>>>(mass, out)));
}

__global__ void row_sums_slow(const float *in, float *out, int width) {
    int row = thread_index();
    float sum = 0;
    for (int i = 0; i < width; i++)
        sum += in[row * width + i]; // HOT row_sums: uncoalesced
    out[row] = sum;
}

// The matrix is stored by column.
__global__ void row_sums_fixed(const float *in, float *out, int width) {
    int row = thread_index();
    float sum = 0;
    for (int i = 0; i < width; i++)
        sum += in[i * thread_count() + row];
    out[row] = sum;
}

PAIR(row_sums) {
    int rows = 1 << 18, width = 32;
    float *in = randoms(N);
    float *turned =
        filled<float>(N, [=](size_t i) { return random_at(i % rows * width + i / rows); });
    COMPARE(float, rows, (row_sums_slow<<<rows / 256, 256>>>(in, out, width)),
            (row_sums_fixed<<<rows / 256, 256>>>(turned, out, width)));
}

__global__ void swapped_axes_slow(const float *a, const float *b, float *out) {
    int i = (blockIdx.x * 32 + threadIdx.x) * SIDE + blockIdx.y * 8 + threadIdx.y;
    out[i] = a[i] + b[i]; // HOT swapped_axes: uncoalesced
}

__global__ void swapped_axes_fixed(const float *a, const float *b, float *out) {
    int i = (blockIdx.y * 8 + threadIdx.y) * SIDE + blockIdx.x * 32 + threadIdx.x;
    out[i] = a[i] + b[i];
}

PAIR(swapped_axes) {
    float *a = randoms(SIDE * SIDE), *b = randoms(SIDE * SIDE);
    dim3 grid(SIDE / 32, SIDE / 8), block(32, 8);
    COMPARE(float, SIDE *SIDE, (swapped_axes_slow<<<grid, block>>>(a, b, out)),
            (swapped_axes_fixed<<<grid, block>>>(a, b, out)));
}

// It is launched with shared memory that it does not use, which leaves few warps on an SM.
__global__ void few_warps_slow(const float4 *in, float4 *out) {
    float4 v = in[thread_index()]; // HOT few_warps: memory-latency
    out[thread_index()] = make_float4(v.x + v.y, v.x - v.y, v.z + v.w, v.z - v.w);
}

__global__ void few_warps_fixed(const float4 *in, float4 *out) {
    float4 v = in[thread_index()];
    out[thread_index()] = make_float4(v.x + v.y, v.x - v.y, v.z + v.w, v.z - v.w);
}

PAIR(few_warps) {
    float4 *in = (float4 *)randoms(N);
    int shared_bytes = 96 << 10;
    cudaFuncSetAttribute(few_warps_slow, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
    COMPARE(float, N, (few_warps_slow<<<N / 512, 128, shared_bytes>>>(in, (float4 *)out)),
            (few_warps_fixed<<<N / 512, 128>>>(in, (float4 *)out)));
}

__global__ void one_load_slow(const float *in, float *out, int n) {
    float most = 0;
#pragma unroll 1
    for (int i = thread_index(); i < n; i += thread_count())
        most = fmaxf(most, in[i]); // HOT one_load: memory-latency
    out[thread_index()] = most;
}

__global__ void one_load_fixed(const float *in, float *out, int n) {
    float most = 0;
    for (int i = thread_index(); i < n; i += 32 * thread_count()) {
        float values[32];
        for (int k = 0; k < 32; k++)
            values[k] = in[i + k * thread_count()];
        for (int k = 0; k < 32; k++)
            most = fmaxf(most, values[k]);
    }
    out[thread_index()] = most;
}

PAIR(one_load) {
    int n = 2 * N;
    float *in = randoms(n);
    COMPARE(float, 512 * 256, (one_load_slow<<<512, 256>>>(in, out, n)),
            (one_load_fixed<<<512, 256>>>(in, out, n)));
}

__global__ void bytes_slow(const unsigned char *in, unsigned char *out, int n) {
    for (int i = thread_index(); i < n; i += thread_count())
        out[i] = ~in[i]; // HOT bytes: memory-latency
}

__global__ void bytes_fixed(const uint4 *in, uint4 *out, int n) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        uint4 v = in[i];
        out[i] = make_uint4(~v.x, ~v.y, ~v.z, ~v.w);
    }
}

PAIR(bytes) {
    int n = 4 * N, blocks = 8 * sm_count();
    unsigned char *in = (unsigned char *)filled<unsigned>(N, scramble);
    COMPARE(unsigned char, n, (bytes_slow<<<blocks, 256>>>(in, out, n)),
            (bytes_fixed<<<blocks, 256>>>((uint4 *)in, (uint4 *)out, n / 16)));
}

// The second pass finds nothing of the first in L2.
__global__ void two_passes_slow(const float4 *in, float *out, int n) {
    float sums[2] = {0, 0};
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        float sum = 0;
#pragma unroll 4
        for (int i = thread_index(); i < n; i += thread_count()) {
            float4 v = in[i]; // HOT two_passes: dram
            sum += pass ? v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w : v.x + v.y + v.z + v.w;
        }
        sums[0] = sums[1];
        sums[1] = sum;
    }
    out[thread_index()] = sums[1] - sums[0] * sums[0];
}

__global__ void two_passes_fixed(const float4 *in, float *out, int n) {
    float sum = 0, squares = 0;
#pragma unroll 4
    for (int i = thread_index(); i < n; i += thread_count()) {
        float4 v = in[i];
        sum += v.x + v.y + v.z + v.w;
        squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    }
    out[thread_index()] = squares - sum * sum;
}

PAIR(two_passes) {
    int blocks = 4 * sm_count();
    float4 *in = (float4 *)randoms(4 * N);
    COMPARE(float, blocks * 256, (two_passes_slow<<<blocks, 256>>>(in, out, N)),
            (two_passes_fixed<<<blocks, 256>>>(in, out, N)));
}

__global__ void wide_type_slow(const longlong2 *counts, unsigned char *out) {
    int i = thread_index();
    longlong2 a = counts[i], b = counts[i + thread_count()]; // HOT wide_type: dram
    out[i] = a.x + a.y > b.x + b.y;
}

__global__ void wide_type_fixed(const int2 *counts, unsigned char *out) {
    int i = thread_index();
    int2 a = counts[i], b = counts[i + thread_count()];
    out[i] = a.x + a.y > b.x + b.y;
}

PAIR(wide_type) {
    auto count = [](size_t i) { return scramble(i) % 1000; };
    int n = 1 << 22;
    longlong2 *wide = (longlong2 *)filled<long long>(4 * n, count);
    int2 *narrow = (int2 *)filled<int>(4 * n, count);
    COMPARE(unsigned char, n, (wide_type_slow<<<n / 512, 512>>>(wide, out)),
            (wide_type_fixed<<<n / 512, 512>>>(narrow, out)));
}

// Each block scores one query against a table that is too large for L1.
__global__ void table_scan_slow(const float4 *table, const float *queries, float *out, int n) {
    float query = queries[blockIdx.x], best = 0;
    table += blockIdx.x % 8 * n;
#pragma unroll 4
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        float4 v = __ldcg(&table[i]); // HOT table_scan: l2
        best = fmaxf(best, v.x * query + v.y * v.z + v.w);
    }
    out[thread_index()] = best;
}

__global__ void table_scan_fixed(const float4 *table, const float *queries, float *out, int n) {
    int first = blockIdx.x / 8 * 64 + blockIdx.x % 8;
    float query[8], best[8] = {};
    for (int k = 0; k < 8; k++)
        query[k] = queries[first + 8 * k];
    table += blockIdx.x % 8 * n;
#pragma unroll 4
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        float4 v = __ldcg(&table[i]);
        float rest = v.y * v.z + v.w;
        for (int k = 0; k < 8; k++)
            best[k] = fmaxf(best[k], v.x * query[k] + rest);
    }
    for (int k = 0; k < 8; k++)
        out[(first + 8 * k) * blockDim.x + threadIdx.x] = best[k];
}

PAIR(table_scan) {
    int n = 1 << 14, blocks = 8192;
    float4 *table = (float4 *)randoms(8 * 4 * n);
    float *queries = randoms(blocks);
    COMPARE(float, blocks * 256, (table_scan_slow<<<blocks, 256>>>(table, queries, out, n)),
            (table_scan_fixed<<<blocks / 8, 256>>>(table, queries, out, n)));
}

__global__ void total_slow(const float *in, float *out, int n) {
    for (int i = thread_index(); i < n; i += thread_count())
        atomicAdd(out, in[i]); // HOT total: atomics
}

__global__ void total_fixed(const float *in, float *out, int n) {
    __shared__ float sums[32];
    float sum = 0;
    for (int i = thread_index(); i < n; i += thread_count())
        sum += in[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32 && (sum = warp_sum(sums[threadIdx.x]), threadIdx.x == 0))
        atomicAdd(out, sum);
}

PAIR(total) {
    int n = 1 << 19;
    float *in = randoms(n);
    COMPARE(float, 1, (total_slow<<<256, 1024>>>(in, out, n)),
            (total_fixed<<<256, 1024>>>(in, out, n)));
}

__global__ void histogram_slow(const uchar4 *pixels, int *out, int n) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        uchar4 pixel = pixels[i];
        atomicAdd(&out[(pixel.x + 2 * pixel.y + pixel.z) / 4], 1); // HOT histogram: atomics
    }
}

__global__ void histogram_fixed(const uchar4 *pixels, int *out, int n) {
    __shared__ int bins[256];
    if (threadIdx.x < 256)
        bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = thread_index(); i < n; i += thread_count()) {
        uchar4 pixel = pixels[i];
        atomicAdd(&bins[(pixel.x + 2 * pixel.y + pixel.z) / 4], 1);
    }
    __syncthreads();
    if (threadIdx.x < 256)
        atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

PAIR(histogram) {
    int n = 1 << 22, blocks = 2 * sm_count();
    uchar4 *pixels = (uchar4 *)filled<unsigned>(n, scramble);
    COMPARE(int, 256, (histogram_slow<<<blocks, 1024>>>(pixels, out, n)),
            (histogram_fixed<<<blocks, 1024>>>(pixels, out, n)));
}
