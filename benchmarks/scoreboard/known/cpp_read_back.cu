// A solver that fetches its residual after every sweep. Fix: fetch the last of each time step.
#include "turns.cuh"

#include <utility>

__global__ void add_source(float *field) {
    field[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void relax(const float *in, float *out, float *residual, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = (in[(i + 1) & (n - 1)] + in[(i - 1) & (n - 1)]) / 2;
    if (i == 0)
        *residual = fabsf(out[i] - in[i]);
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const int n = 1 << 23, sweeps = 30;
    float *field, *next, *residual, seen;
    cudaMalloc(&field, n * sizeof(float));
    cudaMalloc(&next, n * sizeof(float));
    cudaMalloc(&residual, sizeof(float));
    cudaMemset(field, 0, n * sizeof(float));

    auto step = [&] {
        add_source<<<n / 256, 256>>>(field);
        for (int i = 1; i <= sweeps; i++) {
            relax<<<n / 256, 256>>>(field, next, residual, n);
            std::swap(field, next);
            if (!fixed || i == sweeps)
                cudaMemcpy(&seen, residual, sizeof seen, cudaMemcpyDefault); // PLANTED sync-in-loop
        }
    };
    take_turns(step, 60);
}
