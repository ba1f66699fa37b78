// Chunks that are sent, transformed and fetched in one stream. Fix: a stream for each of three.
#include "turns.cuh"

__global__ void transform(float *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = data[i];
    for (int k = 0; k < 200; k++)
        x = sinf(x) + 0.1f;
    data[i] = x;
}

int main(int argc, char **argv) {
    const int n = 1 << 22, bytes = n * sizeof(float), lanes = is_fixed(argc, argv) ? 3 : 1;
    float *in, *out[3], *device[3];
    cudaStream_t streams[3];
    cudaMallocHost(&in, bytes);
    memset(in, 0, bytes);
    for (int i = 0; i < lanes; i++) {
        cudaMallocHost(&out[i], bytes);
        cudaMalloc(&device[i], bytes);
        cudaStreamCreate(&streams[i]);
    }

    int chunk = 0;
    auto step = [&] {
        int i = chunk++ % lanes;
        cudaStream_t s = streams[i];
        cudaMemcpyAsync(device[i], in, bytes, cudaMemcpyDefault, s); // PLANTED copy-bound
        transform<<<n / 256, 256, 0, s>>>(device[i]);
        cudaMemcpyAsync(out[i], device[i], bytes, cudaMemcpyDefault, s); // PLANTED copy-bound
    };
    take_turns(step, 90);
}
