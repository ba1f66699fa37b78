// Two kernels on a size that few blocks divide. Only one may be given more threads than elements.

constexpr int BLOCK = 96, COUNT = BLOCK * 1001;

__global__ void guarded(float *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = i;
}

__global__ void unguarded(float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i;
}

int main() {
    float *out;
    cudaMalloc(&out, COUNT * sizeof *out);
    guarded<<<COUNT / BLOCK, BLOCK>>>(out, COUNT);
    unguarded<<<COUNT / BLOCK, BLOCK>>>(out);
    return cudaDeviceSynchronize() != cudaSuccess;
}
