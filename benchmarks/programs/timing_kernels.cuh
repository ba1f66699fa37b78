// The kernels that the timing benchmarks measure, for every tool alike.
#pragma once

// Spins for a number of the SM's cycles. `Copy` makes distinct kernels with the same code.
template <int Copy> __global__ void spin(long long cycles) {
    long long start = clock64();
    while (clock64() - start < cycles) {
    }
}

template <bool ByColumn> __global__ void tile(int *out) {
    __shared__ int cells[32][32];
    int &mine = ByColumn ? cells[threadIdx.x][threadIdx.y] : cells[threadIdx.y][threadIdx.x];
    int index = threadIdx.y * 32 + threadIdx.x;
    mine = index;
    __syncthreads();
    out[index] = *(volatile int *)&mine;
}

__global__ void copy(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

__global__ void read_all(const float4 *in, float *never) {
    float4 v = in[blockIdx.x * (size_t)blockDim.x + threadIdx.x];
    if (v.x + v.y + v.z + v.w == 1234.5f)
        *never = 1;
}

__global__ void matrix_sum(const float *a, const float *b, float *c, unsigned n) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n)
        c[y * n + x] = a[y * n + x] + b[y * n + x];
}
