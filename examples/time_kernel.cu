// Times a kernel with libgpulap, then times the same kernel as a region of a running loop.
//
//     nvcc time_kernel.cu $(pkg-config --cflags --libs gpulap) -o time_kernel
//     ./time_kernel timings.json && gpulap report timings.json
#include <cstdio>
#include <gpulap.h>

__global__ void saxpy(int n, float a, const float *x, const float *y, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = a * x[i] + y[i];
}

static int failed() {
    fprintf(stderr, "time_kernel: %s\n", gpulap_error());
    return 1;
}

int main(int argc, char **argv) {
    const int n = 1 << 22;
    float *data = nullptr;
    cudaMalloc(&data, 3 * n * sizeof(float));
    cudaMemset(data, 0x3c, 2 * n * sizeof(float));
    auto launch = [&](cudaStream_t stream) {
        saxpy<<<n / 256, 256, 0, stream>>>(n, 2, data, data + n, data + 2 * n);
    };

    gpulap *lap = gpulap_open();
    gpulap_timing timing;
    if (gpulap_bench(lap, "saxpy", launch, &timing))
        return failed();
    printf("saxpy takes %.2f us (%.2f to %.2f)\n", timing.median_ns / 1e3, timing.ci_low_ns / 1e3,
           timing.ci_high_ns / 1e3);

    for (int step = 0; step < 100; step++) {
        gpulap_span span;
        if (gpulap_gpu_begin(lap, "step", nullptr, &span))
            return failed();
        launch(nullptr);
        if (gpulap_end(lap, &span))
            return failed();
    }

    if (argc > 1 && gpulap_save(lap, argv[1], false))
        return failed();
    gpulap_close(lap);
}
