// A tiled matrix product with five compile-time settings, as tuners' users write them.
// Each thread computes TM × TN elements of a block's BM × BN tile, BK terms at a time.
#ifndef BM
#define BM 64
#define BN 64
#define BK 8
#define TM 4
#define TN 4
#endif

#define COLUMNS (BN / TN)
#define THREADS (BM / TM * COLUMNS)

extern "C" __global__ void __launch_bounds__(THREADS)
    gemm(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[BK][BM + 4], b_tile[BK][BN];
    int row = threadIdx.x / COLUMNS * TM, column = threadIdx.x % COLUMNS;
    a += blockIdx.y * BM * n;
    b += blockIdx.x * BN;
    float sums[TM][TN] = {};
    for (int start = 0; start < n; start += BK) {
        for (int i = threadIdx.x; i < BM * BK; i += THREADS)
            a_tile[i % BK][i / BK] = a[i / BK * n + start + i % BK];
        for (int i = threadIdx.x; i < BK * BN; i += THREADS)
            b_tile[i / BN][i % BN] = b[(start + i / BN) * n + i % BN];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++)
#pragma unroll
            for (int y = 0; y < TM; y++)
#pragma unroll
                for (int x = 0; x < TN; x++)
                    sums[y][x] += a_tile[k][row + y] * b_tile[k][column + x * COLUMNS];
        __syncthreads();
    }
    c += (blockIdx.y * BM + row) * n + blockIdx.x * BN + column;
#pragma unroll
    for (int y = 0; y < TM; y++)
#pragma unroll
        for (int x = 0; x < TN; x++)
            c[y * n + x * COLUMNS] = sums[y][x];
}
