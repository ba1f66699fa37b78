// Rows that come from a std::vector, and are summed by a thread each.
// Fix: pin the vector, and give each row a block.
#include "turns.cuh"

#include <vector>

const int rows = 2048, columns = 2048, rounds = 8;

__device__ float energy(float x) {
    for (int k = 0; k < rounds; k++)
        x = expf(-x * x);
    return x;
}

__global__ void sum_by_thread(const float *data, float *sums) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int i = 0; i < columns; i++)
        sum += energy(data[row * columns + i]);
    sums[row] = sum;
}

__global__ void sum_by_block(const float *data, float *sums) {
    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        sum += energy(data[blockIdx.x * columns + i]);
    for (int lane = 16; lane; lane /= 2)
        sum += __shfl_down_sync(~0u, sum, lane);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const size_t bytes = rows * columns * sizeof(float);
    std::vector<float> host(rows * columns, 1);
    if (fixed)
        cudaHostRegister(host.data(), bytes, cudaHostRegisterDefault);
    float *data, *sums;
    cudaMalloc(&data, bytes);
    cudaMalloc(&sums, rows * sizeof(float));

    auto step = [&] {
        cudaMemcpy(data, host.data(), bytes, cudaMemcpyDefault); // PLANTED pageable-copy
        if (fixed)
            sum_by_block<<<rows, 32>>>(data, sums);
        else
            sum_by_thread<<<rows / 256, 256>>>(data, sums); // PLANTED small-grid
    };
    take_turns(step, 60);
}
