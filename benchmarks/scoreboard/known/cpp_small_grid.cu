// Option prices from a kernel that is launched on 16 blocks. Fix: enough blocks for every SM.
#include "turns.cuh"

__global__ void move(float *spot, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        spot[i] = 0.5f * spot[i] + 50;
}

__global__ void price(const float *spot, float *value, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float d = (logf(spot[i] / 90) + 0.07f) / 0.3f;
        value[i] = spot[i] * normcdff(d) - 88 * normcdff(d - 0.3f);
    }
}

int main(int argc, char **argv) {
    const int n = 1 << 23, blocks = is_fixed(argc, argv) ? 1056 : 16;
    float *spot, *value;
    cudaMalloc(&spot, n * sizeof(float));
    cudaMalloc(&value, n * sizeof(float));
    cudaMemset(spot, 0, n * sizeof(float));

    auto step = [&] {
        move<<<n / 256, 256>>>(spot, n);
        price<<<blocks, 256>>>(spot, value, n); // PLANTED small-grid
    };
    take_turns(step, 60);
}
