// Kernels whose time is known to go to one thing, for explain.
#include <mma.h>

// The load is on another line than the instruction that waits for it.
__global__ void waits_for_load(const int *next, int *out) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int step = 0; step < 64; step++) {
        int loaded = next[at + step * 65536]; // the load
        sum += loaded;
        at += loaded;
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// Each warp does 1,000 products of 2 × 16³ operations.
__global__ void tensor_products(float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(left, half(0.5f));
    for (int i = 0; i < right.num_elements; i++)
        right.x[i] = half(0.25f * i);
    fill_fragment(sum, 0);
    for (int i = 0; i < 1000; i++)
        mma_sync(sum, left, right, sum);
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum.x[0] + sum.x[7];
}

// Each thread does 1,000 fused multiply-adds on four values.
template <class Real> __global__ void multiply_adds(float *out) {
    Real values[4], factor = Real(0.5f), term = Real(float(threadIdx.x));
    for (int k = 0; k < 4; k++)
        values[k] = Real(float(blockIdx.x % 8 + k));
#pragma unroll 50
    for (int i = 0; i < 1000; i++)
        for (Real &value : values)
            value = value * factor + term;
    out[blockIdx.x * blockDim.x + threadIdx.x] =
        float(values[0] + values[1] + values[2] + values[3]);
}
