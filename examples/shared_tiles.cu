// What do bank conflicts cost? Usage: shared_tiles [--mistake]
//
// Five ways to pass a 32 × 32 tile through shared memory; `gpulap explain -k 'tile*'` tells them
// apart. The mistake runs the slip_ kernels, whose wrong indices write 32 of the 1024 outputs, or
// only one, and turn a read down a column into a broadcast.
#include "example.h"

constexpr int SIDE = 32;

__global__ void tile_row_row(int *out) {
    __shared__ int tile[SIDE][SIDE];
    int at = threadIdx.y * SIDE + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = at;
    __syncthreads();
    out[at] = tile[threadIdx.y][threadIdx.x];
}

__global__ void tile_col_col(int *out) {
    __shared__ int tile[SIDE][SIDE];
    int at = threadIdx.y * SIDE + threadIdx.x;
    tile[threadIdx.x][threadIdx.y] = at;
    __syncthreads();
    out[at] = tile[threadIdx.x][threadIdx.y];
}

__global__ void tile_row_col(int *out) {
    __shared__ int tile[SIDE][SIDE];
    int at = threadIdx.y * SIDE + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = at;
    __syncthreads();
    out[at] = tile[threadIdx.x][threadIdx.y];
}

// Needs 4096 bytes of dynamic shared memory.
__global__ void tile_dynamic(int *out) {
    extern __shared__ int cells[];
    int at = threadIdx.y * SIDE + threadIdx.x;
    cells[at] = at;
    __syncthreads();
    out[at] = cells[threadIdx.x * SIDE + threadIdx.y];
}

__global__ void tile_padded(int *out) {
    __shared__ int tile[SIDE][SIDE + 1];
    int at = threadIdx.y * SIDE + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = at;
    __syncthreads();
    out[at] = tile[threadIdx.x][threadIdx.y];
}

__global__ void slip_row_row(int *out) {
    __shared__ int tile[SIDE][SIDE];
    int at = blockIdx.y * SIDE + threadIdx.x; // meant threadIdx.y
    tile[threadIdx.y][threadIdx.x] = at;
    __syncthreads();
    out[at] = tile[threadIdx.y][threadIdx.x];
}

__global__ void slip_row_col(int *out) {
    __shared__ int tile[SIDE][SIDE];
    int at = blockIdx.y * SIDE + blockIdx.x; // meant threadIdx, twice
    tile[threadIdx.y][threadIdx.x] = at;
    __syncthreads();
    out[at] = tile[threadIdx.x][threadIdx.y];
}

__global__ void slip_dynamic(int *out) {
    extern __shared__ int cells[];
    int at = blockIdx.y * SIDE + threadIdx.x; // meant threadIdx.y
    cells[at] = at;
    __syncthreads();
    out[at] = cells[blockIdx.x * SIDE + threadIdx.y]; // meant threadIdx.x
}

int main(int argc, char **argv) {
    using kernel = void (*)(int *);
    const kernel mended[] = {tile_row_row, tile_col_col, tile_row_col, tile_dynamic, tile_padded};
    const kernel slipped[] = {slip_row_row, tile_col_col, slip_row_col, slip_dynamic, tile_padded};
    int *out, host[SIDE * SIDE];
    CHECK(cudaMalloc(&out, sizeof host));
    for (kernel launch : wants_mistake(argc, argv) ? slipped : mended) {
        bool dynamic = launch == tile_dynamic || launch == slip_dynamic;
        CHECK(cudaMemset(out, 0xff, sizeof host));
        launch<<<1, dim3(SIDE, SIDE), dynamic ? sizeof host : 0>>>(out);
        CHECK(cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost));
        int written = 0;
        for (int value : host)
            written += value >= 0;
        printf("%d of %d outputs written\n", written, SIDE * SIDE);
    }
}
