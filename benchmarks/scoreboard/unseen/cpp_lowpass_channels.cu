// Runs a long low-pass filter over 16 recorded channels, and returns the results to the host.
// Fix: the channels take turns on four streams, so that the copies overlap the kernels.
#include <cmath>
#include <cuda_runtime.h>

#include "turns.cuh"

constexpr int CHANNELS = 16, SAMPLES = 1 << 21, TAPS = 1024, BLOCK = 256, STREAMS = 4;

__constant__ float taps[TAPS];

__global__ void lowpass(const float *in, float *out) {
    __shared__ float window[BLOCK + TAPS];
    const int first = blockIdx.x * BLOCK;
    for (int i = threadIdx.x; i < BLOCK + TAPS; i += BLOCK)
        window[i] = first + i < SAMPLES ? in[first + i] : 0.0f;
    __syncthreads();

    float sum = 0.0f;
#pragma unroll 32
    for (int k = 0; k < TAPS; k++)
        sum += taps[k] * window[threadIdx.x + k];
    out[first + threadIdx.x] = sum;
}

int main(int argc, char **argv) {
    const bool fixed = is_fixed(argc, argv);
    const size_t bytes = SAMPLES * sizeof(float);

    float shape[TAPS];
    for (int k = 0; k < TAPS; k++)
        shape[k] = (1.0f - std::cos(6.2831853f * k / TAPS)) / TAPS;
    cudaMemcpyToSymbol(taps, shape, sizeof shape);

    float *recorded, *filtered;
    cudaMallocHost(&recorded, CHANNELS * bytes);
    cudaMallocHost(&filtered, CHANNELS * bytes);
    for (int i = 0; i < CHANNELS * SAMPLES; i++)
        recorded[i] = (i % 977) / 977.0f - 0.5f;

    const int lanes = fixed ? STREAMS : 1;
    cudaStream_t streams[STREAMS];
    float *in[STREAMS], *out[STREAMS];
    for (int s = 0; s < lanes; s++) {
        cudaStreamCreate(&streams[s]);
        cudaMalloc(&in[s], bytes);
        cudaMalloc(&out[s], bytes);
    }

    auto step = [&] {
        for (int c = 0; c < CHANNELS; c++) {
            const int s = c % lanes;
            const cudaStream_t on = streams[s];
            float *from = recorded + c * SAMPLES, *to = filtered + c * SAMPLES;
            cudaMemcpyAsync(in[s], from, bytes, cudaMemcpyHostToDevice, on); // PLANTED copy-bound
            lowpass<<<SAMPLES / BLOCK, BLOCK, 0, on>>>(in[s], out[s]);
            cudaMemcpyAsync(to, out[s], bytes, cudaMemcpyDeviceToHost, on); // PLANTED copy-bound
        }
        cudaDeviceSynchronize();
    };
    take_turns(step, 20);
}
