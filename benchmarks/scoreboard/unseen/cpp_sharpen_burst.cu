// Sharpens a burst of photos with an unsharp mask, and averages them into one picture.
// Fix: the two scratch images are allocated once and kept, instead of once for every photo.
#include <cuda_runtime.h>

#include "turns.cuh"

constexpr int W = 4096, H = 3072, PHOTOS = 6, RADIUS = 3;
constexpr size_t PIXELS = size_t(W) * H, BYTES = PIXELS * sizeof(float);

__global__ void test_pattern(float *photo, int shift) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    photo[y * W + x] = 0.5f + 0.5f * __sinf(0.02f * (x + shift)) * __cosf(0.03f * y);
}

__global__ void box_blur(const float *in, float *out, int dx, int dy) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    float sum = 0.0f;
    for (int k = -RADIUS; k <= RADIUS; k++)
        sum += in[min(max(y + k * dy, 0), H - 1) * W + min(max(x + k * dx, 0), W - 1)];
    out[y * W + x] = sum * (1.0f / (2 * RADIUS + 1));
}

__global__ void add_sharpened(const float *photo, const float *soft, float *picture) {
    const int i = blockIdx.y * W + blockIdx.x * blockDim.x + threadIdx.x;
    picture[i] += __saturatef(photo[i] + 0.8f * (photo[i] - soft[i])) / PHOTOS;
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const dim3 grid(W / 256, H);

    float *burst, *picture, *across = nullptr, *soft = nullptr;
    cudaMalloc(&burst, PHOTOS * BYTES);
    cudaMalloc(&picture, BYTES);
    for (int p = 0; p < PHOTOS; p++)
        test_pattern<<<grid, 256>>>(burst + p * PIXELS, p);
    if (fixed) {
        cudaMalloc(&across, BYTES);
        cudaMalloc(&soft, BYTES);
    }

    auto step = [&] {
        cudaMemsetAsync(picture, 0, BYTES);
        for (int p = 0; p < PHOTOS; p++) {
            if (!fixed) {
                cudaMalloc(&across, BYTES); // PLANTED alloc-in-loop
                cudaMalloc(&soft, BYTES);   // PLANTED alloc-in-loop
            }
            const float *photo = burst + p * PIXELS;
            box_blur<<<grid, 256>>>(photo, across, 1, 0);
            box_blur<<<grid, 256>>>(across, soft, 0, 1);
            add_sharpened<<<grid, 256>>>(photo, soft, picture);
            if (!fixed) {
                cudaFree(across); // PLANTED alloc-in-loop
                cudaFree(soft);   // PLANTED alloc-in-loop
            }
        }
    };
    take_turns(step, 30);
}
