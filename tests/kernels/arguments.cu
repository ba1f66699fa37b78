// Kernels that need each kind of argument and launch.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef float real;

struct Affine {
    int count;
    float scale, offset;
    float *data;
};

struct Particle {
    float weight;
    int cell;
};

__constant__ float taps[3];
__device__ unsigned tickets;

template <class T> __global__ void twice(const T *in, T *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[i] + in[i];
}

__global__ void twice_by_fours(const float4 *in, float4 *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4)
        out[i] = make_float4(2 * in[i].x, 2 * in[i].y, 2 * in[i].z, 2 * in[i].w);
}

extern "C" __global__ void scale(real *__restrict__ data, __half factor, bool, size_t n) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        data[i] *= __half2float(factor);
}

__global__ void filter(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = taps[0] * in[i - 1] + taps[1] * in[i] + taps[2] * in[i + 1];
}

__global__ void apply(Affine map) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < map.count)
        map.data[i] = map.data[i] * map.scale + map.offset;
}

__global__ void deposit(const Particle *particles, int *cells) {
    Particle particle = particles[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&cells[particle.cell], particle.weight >= 0 && particle.weight < 1);
}

__global__ void draw_tickets(unsigned *last) {
    atomicMax(last, atomicAdd(&tickets, 1));
}

__global__ void reverse(const int *in, int *out, int n) {
    extern __shared__ int stage[];
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        stage[i] = in[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = stage[n - 1 - i];
}

__global__ void count_together(int *total, int *out) {
    atomicAdd(total, 1);
    cooperative_groups::this_grid().sync();
    out[blockIdx.x * blockDim.x + threadIdx.x] = *(volatile int *)total;
}

__global__ void rank_in_cluster(int *out) {
#if __CUDA_ARCH__ >= 900
    out[blockIdx.x] = cooperative_groups::this_cluster().block_rank();
#endif
}

// Takes as many cycles as its input says, and then leaves nothing for a second run to do.
__global__ void use_up(int *cycles) {
    for (long long start = clock64(); clock64() - start < *cycles;)
        continue;
    *cycles = 0;
}

namespace {
__global__ void untyped(const void *in, void *out) {
    ((float *)out)[threadIdx.x] = ((const float *)in)[threadIdx.x];
}
} // namespace

__global__ void sample(cudaTextureObject_t texture, float *out) {
    out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}

int main() {
    untyped<<<1, 1>>>(nullptr, nullptr);
}
