// A blur that allocates its scratch image for every frame. Fix: allocate it once.
#include "turns.cuh"

__global__ void blur(const float *in, float *out, int n, int stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = -8; k <= 8; k++)
        sum += in[(i + k * stride) & (n - 1)];
    out[i] = sum / 17;
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const int width = 8192, n = width * 4096;
    float *image, *scratch;
    cudaMalloc(&image, n * sizeof(float));
    cudaMemset(image, 0, n * sizeof(float));
    if (fixed)
        cudaMalloc(&scratch, n * sizeof(float));

    auto step = [&] {
        if (!fixed)
            cudaMalloc(&scratch, n * sizeof(float)); // PLANTED alloc-in-loop
        blur<<<n / 256, 256>>>(image, scratch, n, 1);
        blur<<<n / 256, 256>>>(scratch, image, n, width);
        if (!fixed)
            cudaFree(scratch); // PLANTED alloc-in-loop
    };
    take_turns(step, 80);
}
