// A small program with something to gain in two kernels: try `gpulap explain -- ./pipeline`.
// Its advice can be taken with -DFADE_BLOCK=… and -DTILE_ROW=….
#include <cstdio>
#include <vector>

enum { SIDE = 2048, CELLS = SIDE * SIDE, STEPS = 50 };

#ifndef FADE_BLOCK
#define FADE_BLOCK 64
#endif
#ifndef TILE_ROW
#define TILE_ROW 32
#endif

__global__ void fade(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < CELLS)
        out[i] = 0.99f * in[i] + 0.01f;
}

__global__ void transpose(const float *in, float *out) {
    __shared__ float tile[32][TILE_ROW];
    int x = 32 * blockIdx.x, y = 32 * blockIdx.y;
#pragma unroll
    for (int row = 0; row < 32; row += 8)
        tile[row + threadIdx.y][threadIdx.x] = in[(y + row + threadIdx.y) * SIDE + x + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int row = 0; row < 32; row += 8) {
        float value = tile[threadIdx.x][row + threadIdx.y];
        out[(x + row + threadIdx.y) * SIDE + y + threadIdx.x] = value;
    }
}

__global__ void count_bright(const float *in, float *count) {
    if (in[blockIdx.x * blockDim.x + threadIdx.x] > 0.99f)
        atomicAdd(count, 1.0f);
}

int main() {
    std::vector<float> host(CELLS);
    for (int i = 0; i < CELLS; i++)
        host[i] = (float)(i % 1009) / 1009;
    float *image, *spare, *count, bright;
    cudaMalloc(&image, CELLS * sizeof(float));
    cudaMalloc(&spare, CELLS * sizeof(float));
    cudaMalloc(&count, sizeof(float));
    cudaMemcpy(image, host.data(), CELLS * sizeof(float), cudaMemcpyDefault);
    cudaMemset(count, 0, sizeof(float));

    for (int step = 0; step < STEPS; step++) {
        fade<<<(CELLS + FADE_BLOCK - 1) / FADE_BLOCK, FADE_BLOCK>>>(image, spare);
        transpose<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 8)>>>(spare, image);
    }
    count_bright<<<CELLS / 256, 256>>>(image, count);

    cudaError_t error = cudaMemcpy(&bright, count, sizeof bright, cudaMemcpyDefault);
    printf("%.0f bright cells: %s\n", bright, cudaGetErrorString(error));
    return error != cudaSuccess;
}
