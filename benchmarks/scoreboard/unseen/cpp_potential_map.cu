// Maps the electric potential of point charges on a plane that moves, and fetches each map.
// Fix: the kernel gets enough blocks to fill the GPU, and the map is fetched into pinned memory.
#include <cuda_runtime.h>
#include <random>
#include <vector>

#include "turns.cuh"

constexpr int WIDTH = 4096, HEIGHT = 2048, POINTS = WIDTH * HEIGHT, CHARGES = 320;

__global__ void potential(const float4 *charges, float z, float *map) {
    __shared__ float4 local[CHARGES];
    for (int i = threadIdx.x; i < CHARGES; i += blockDim.x)
        local[i] = charges[i];
    __syncthreads();

    for (int p = blockIdx.x * blockDim.x + threadIdx.x; p < POINTS; p += gridDim.x * blockDim.x) {
        const float x = float(p % WIDTH) / WIDTH, y = float(p / WIDTH) / HEIGHT;
        float volts = 0.0f;
#pragma unroll 8
        for (int i = 0; i < CHARGES; i++) {
            const float4 q = local[i];
            const float dx = x - q.x, dy = y - q.y, dz = z - q.z;
            volts += q.w * rsqrtf(dx * dx + dy * dy + dz * dz + 1e-6f);
        }
        map[p] = volts;
    }
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const size_t bytes = POINTS * sizeof(float);

    std::mt19937 random(7);
    std::uniform_real_distribution<float> unit(0.0f, 1.0f);
    std::vector<float4> charges(CHARGES);
    for (float4 &q : charges)
        q = {unit(random), unit(random), unit(random), unit(random) - 0.5f};

    float4 *d_charges;
    float *d_map;
    cudaMalloc(&d_charges, CHARGES * sizeof(float4));
    cudaMalloc(&d_map, bytes);
    cudaMemcpy(d_charges, charges.data(), CHARGES * sizeof(float4), cudaMemcpyHostToDevice);

    float *map;
    if (fixed)
        cudaMallocHost(&map, bytes);
    else
        map = new float[POINTS]();

    const int blocks = fixed ? 4096 : 32;
    int slice = 0;
    auto step = [&] {
        const float z = (slice++ % 64) / 64.0f;
        potential<<<blocks, 512>>>(d_charges, z, d_map);       // PLANTED small-grid
        cudaMemcpy(map, d_map, bytes, cudaMemcpyDeviceToHost); // PLANTED pageable-copy
    };
    take_turns(step, 24);
}
