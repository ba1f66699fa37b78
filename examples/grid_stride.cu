// How long does my kernel take? Usage: grid_stride [--mistake] [COUNT]
//
// The mistake gives the whole GPU 512 threads and takes one cold sample. The kernel works in
// place, so simply repeating it would time other data: the mended form restores the input.
#include "example.h"

#include <algorithm>
#include <vector>

__global__ void scale_add(float *y, const float *x, float factor, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = factor * y[i] + x[i];
}

int main(int argc, char **argv) {
    bool mistake = wants_mistake(argc, argv);
    int n = size_argument(argc, argv, 1 << 22);
    size_t bytes = n * sizeof(float);
    float *host, *x, *y;
    CHECK(cudaMallocHost(&host, bytes));
    CHECK(cudaMalloc(&x, bytes));
    CHECK(cudaMalloc(&y, bytes));
    for (int i = 0; i < n; i++)
        host[i] = i % 100;
    CHECK(cudaMemcpy(x, host, bytes, cudaMemcpyHostToDevice));

    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    int blocks = mistake ? 8 : 8 * sm_count(), threads = mistake ? 64 : 256;
    std::vector<float> samples;
    for (int round = mistake ? 0 : -1; round < (mistake ? 1 : 9); round++) {
        CHECK(cudaMemcpy(y, x, bytes, cudaMemcpyDeviceToDevice));
        CHECK(cudaEventRecord(start));
        scale_add<<<blocks, threads>>>(y, x, 2, n);
        CHECK(cudaEventRecord(stop));
        CHECK(cudaEventSynchronize(stop));
        if (round >= 0)
            CHECK(cudaEventElapsedTime(&samples.emplace_back(), start, stop));
    }
    std::sort(samples.begin(), samples.end());

    CHECK(cudaMemcpy(host, y, bytes, cudaMemcpyDeviceToHost));
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += host[i] != 3 * (i % 100);
    printf("%d values, %d wrong\n", n, wrong);
    fprintf(stderr, "by its own events, the kernel took %.1f us\n",
            samples[samples.size() / 2] * 1000);
    return wrong != 0;
}
