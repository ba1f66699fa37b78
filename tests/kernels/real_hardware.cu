// Kernels whose checks need what the simulated device lacks: short types, static shared memory,
// the toolkit's libraries and barriers across a grid.
#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <cuda_bf16.h>

#include <cstdio>

#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)

// Changes each value by a rounding or two.
__global__ void decay(__nv_bfloat16 *data, int n) {
    if (INDEX < n)
        data[INDEX] = __float2bfloat16(0.99f * __bfloat162float(data[INDEX]));
}

// A row is one block of 64. In another block, only the first of some rows is wrong.
__global__ void add_left(const __nv_bfloat16 *in, __nv_bfloat16 *out, int n) {
    if (INDEX < n)
        out[INDEX] = threadIdx.x ? in[INDEX] + in[INDEX - 1] : in[INDEX];
}

// Right for any grid, but only for one warp a block.
__global__ void mirror_warps(const float *in, float *out, int n) {
    __shared__ float tile[32];
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) {
        tile[threadIdx.x] = in[i];
        __syncthreads();
        out[i] = tile[threadIdx.x ^ 31];
        __syncthreads();
    }
}

__global__ void library_sums(const float *in, float *out) {
    float sum = cub::BlockReduce<float, 256>().Sum(in[INDEX]);
    if (!threadIdx.x)
        out[blockIdx.x] = sum;
}

__global__ void count_then_reverse(float *scratch, float *out, int n) {
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        scratch[i] = i;
    cooperative_groups::this_grid().sync();
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        out[i] = scratch[n - 1 - i];
}

__global__ void uses_the_heap(const float *in, float *out, int n) {
    if (INDEX >= n)
        return;
    volatile float *copy = (float *)malloc(sizeof(float));
    *copy = in[INDEX];
    if (*copy < 0)
        printf("%d is negative\n", INDEX);
    out[INDEX] = *copy;
    free((void *)copy);
}

__global__ void fills_the_heap(const float *in, float *out, int n) {
    if (INDEX < n / 2)
        ((float **)out)[INDEX] = new float(in[INDEX]);
}

__global__ void sines(float *out) {
    out[INDEX] = sinf(INDEX);
}

int main() {
    float *out;
    cudaMalloc(&out, 4096 * sizeof *out);
    sines<<<16, 256>>>(out);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
