// A filter whose host decodes each block of sound while the GPU waits. Fix: decode the next block
// while the GPU filters this one.
#include "turns.cuh"

#include <cmath>

const int samples = 60000;

__global__ void filter(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < samples; k++)
        sum += in[k] * __cosf(1e-6f * i * k);
    out[i] = sum;
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const int bins = 2112 * 128;
    float *sound, *in, *out, peak;
    cudaMallocHost(&sound, samples * sizeof(float));
    cudaMalloc(&in, samples * sizeof(float));
    cudaMalloc(&out, bins * sizeof(float));

    double phase = 0;
    auto decode = [&] {
        for (int i = 0; i < samples; i++)          // PLANTED gpu-idle
            sound[i] = phase = sin(phase + i * 3); // PLANTED gpu-idle
    };
    decode();

    auto step = [&] {
        if (!fixed)
            decode();
        cudaMemcpy(in, sound, samples * sizeof(float), cudaMemcpyDefault);
        filter<<<bins / 128, 128>>>(in, out);
        if (fixed)
            decode();
        cudaMemcpy(&peak, out, sizeof peak, cudaMemcpyDefault);
    };
    take_turns(step, 24);
}
