// Accesses whose wavefronts and sectors can be worked out by hand, for one warp. The tests find
// each line by the comment at its end.

template <int Stride> __global__ void shared_stride(int *out) {
    __shared__ int words[32 * Stride];
    words[threadIdx.x * Stride] = threadIdx.x; // strided store
    __syncthreads();
    out[threadIdx.x] = words[(31 - threadIdx.x) * Stride]; // strided load
}

template <int Stride> __global__ void global_stride(const float *in, float *out) {
    float value = in[threadIdx.x * Stride]; // global load
    out[threadIdx.x] = value;               // global store
}

__global__ void wide_loads(float4 *out) {
    __shared__ float4 vectors[32];
    vectors[threadIdx.x] = make_float4(threadIdx.x, 1, 2, threadIdx.x * 3); // wide store
    __syncthreads();
    out[threadIdx.x] = vectors[31 - threadIdx.x]; // wide load
}

__global__ void broadcast(int *out) {
    __shared__ int words[32];
    words[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = words[blockIdx.x]; // broadcast load
}

__global__ void count_things(int *counts) {
    int bucket = threadIdx.x % 7;
    atomicAdd(counts + bucket, threadIdx.x); // count
}

__device__ float fetch(const float *in, int index) {
    return __ldg(in + index); // inlined load
}

__global__ void through_helpers(const float *in, float *out) {
    float value = fetch(in, threadIdx.x * 8);
    atomicAdd(out + threadIdx.x, value); // atomic
}
