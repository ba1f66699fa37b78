// Launches 100 different kernels.
template <int NUMBER> __global__ void add(float *values) {
    values[blockIdx.x * blockDim.x + threadIdx.x] += NUMBER;
}

template <int COUNT> void launch(float *values) {
    if constexpr (COUNT > 1)
        launch<COUNT - 1>(values);
    add<COUNT><<<4096, 256>>>(values);
}

int main() {
    float *values;
    cudaMalloc(&values, 4 << 20);
    cudaMemset(values, 0, 4 << 20);
    launch<100>(values);
    return cudaDeviceSynchronize();
}
