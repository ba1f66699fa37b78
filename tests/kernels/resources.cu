// Kernels whose needs follow from their source.

__constant__ float weights[256];

__global__ void stores_nothing(int steps) {
    float value = threadIdx.x;
    for (int i = 0; i < steps; i++)
        value = value * value + 1;
}

__global__ void stores_once(int *out) {
    *out = 1;
}

template <int WORDS> __global__ void staged(float *data) {
    __shared__ float stage[WORDS];
    stage[threadIdx.x] = data[threadIdx.x] * weights[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = stage[WORDS - 1 - threadIdx.x];
}

template __global__ void staged<10240>(float *);

// An array that is indexed at run time lives on the stack, which is no spill.
__global__ void uses_stack(int *data) {
    int own[100];
    for (int i = 0; i < 100; i++)
        own[i] = data[i];
    data[0] = own[data[100]];
}

__global__ void __launch_bounds__(1024, 2) spills(float *data, int rounds) {
    float values[64];
    data += 64 * threadIdx.x;
#pragma unroll
    for (int i = 0; i < 64; i++)
        values[i] = data[i];
    while (rounds--)
#pragma unroll
        for (int i = 0; i < 64; i++)
            values[i] = values[i] * values[(i + 1) % 64] + 1;
#pragma unroll
    for (int i = 0; i < 64; i++)
        data[i] = values[i];
}
