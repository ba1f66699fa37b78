// Which block shape is best for adding two matrices? Usage: matrix_sum [--mistake] [SIDE]
//
// The mistake copies from pageable memory, times the kernel's very first launch, synchronises
// before the closing event, and checks the result in a way that lets NaN pass.
#include "example.h"

#include <cmath>

__global__ void sum2d(const float *a, const float *b, float *c, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) {
        size_t at = (size_t)y * nx + x;
        c[at] = a[at] + b[at];
    }
}

int main(int argc, char **argv) {
    bool mistake = wants_mistake(argc, argv);
    int side = size_argument(argc, argv, 4096);
    size_t count = (size_t)side * side, bytes = count * sizeof(float);

    float *host[3], *device[3];
    for (int i = 0; i < 3; i++) {
        if (mistake)
            host[i] = new float[count];
        else
            CHECK(cudaMallocHost(&host[i], bytes));
        CHECK(cudaMalloc(&device[i], bytes));
    }
    for (size_t at = 0; at < count; at++) {
        host[0][at] = at % 1000 * 0.5f;
        host[1][at] = at % 77 * 0.25f;
    }
    CHECK(cudaMemcpy(device[0], host[0], bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(device[1], host[1], bytes, cudaMemcpyHostToDevice));

    dim3 block(32, 32), grid((side + 31) / 32, (side + 31) / 32);
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    if (!mistake)
        sum2d<<<grid, block>>>(device[0], device[1], device[2], side, side);
    CHECK(cudaEventRecord(start));
    sum2d<<<grid, block>>>(device[0], device[1], device[2], side, side);
    if (mistake)
        CHECK(cudaDeviceSynchronize());
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));

    CHECK(cudaMemcpy(host[2], device[2], bytes, cudaMemcpyDeviceToHost));
    size_t wrong = 0;
    for (size_t at = 0; at < count; at++) {
        float error = fabsf(host[2][at] - (host[0][at] + host[1][at]));
        wrong += mistake ? error > 1e-5f : !(error <= 1e-5f);
    }
    printf("%d x %d sums, %zu wrong\n", side, side, wrong);
    fprintf(stderr, "by its own events, the kernel took %.1f us\n", milliseconds * 1000);
    for (int i = 0; i < 3; i++) {
        if (mistake)
            delete[] host[i];
        else
            CHECK(cudaFreeHost(host[i]));
        CHECK(cudaFree(device[i]));
    }
    return wrong != 0;
}
