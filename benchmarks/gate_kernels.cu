// The kernels of compare_gate.py, for one grid: bound by the clock, bound by memory, and very
// short.
__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

__global__ void add(const float *a, const float *b, float *c, int n) {
#pragma unroll 4
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = __ldg(a + i) + __ldg(b + i);
}

__global__ void tiny(const float *a, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i];
}
