// Kernels whose best launch is known, and ones that only some launches get right.
#include <cuda.h>

#define TILE 16 // threads each way
const int PADDING = 1;

__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[TILE][TILE + PADDING];
    int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
    if (x >= n || y >= n || threadIdx.x >= TILE || threadIdx.y >= TILE)
        return;
    tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
    __syncthreads();
    out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void total(const float *in, float *sum, int n) {
    extern __shared__ float parts[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    parts[threadIdx.x] = i < n ? in[i] : 0;
    for (int half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            parts[threadIdx.x] += parts[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        atomicAdd(sum, parts[0]);
}

// Every setting computes the same, in a time that is least at A = 5 and B = 2. Two are traps.
template <int A> __global__ void bowl(int *out, int B) {
    static_assert(A != 7, "seven is unlucky");
    long long start = clock64(), cycles = 4000 + 1000 * ((A - 5) * (A - 5) + (B - 2) * (B - 2));
    while (clock64() - start < cycles)
        continue;
    if (A != 2 || B != 2)
        out[threadIdx.x] = threadIdx.x;
    if (A == 3 && B == 1)
        out[(size_t)1 << 40] = 0;
}

__global__ void looks_only(const float *in, float *out) {
    if (in[blockIdx.x * blockDim.x + threadIdx.x] > 2)
        *out = 1;
}
