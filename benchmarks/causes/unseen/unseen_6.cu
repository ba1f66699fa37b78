// Model-written pairs, by a writer who had not seen gpulap's rules: see pairs.cuh.
#include "pairs.cuh"

// The highest ground within four cells of each cell of a height map.
constexpr int MAP_WIDTH = 2048, MAP_HEIGHT = 1024;

__global__ void summit_slow(cudaTextureObject_t map, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float top = 0;
    for (int dy = -4; dy <= 4; dy++)
        for (int dx = -4; dx <= 4; dx++)
            top = fmaxf(top, tex2D<float>(map, x + dx + .5f, y + dy + .5f)); // HOT summit: texture
    out[y * MAP_WIDTH + x] = top;
}
__global__ void summit_fixed(cudaTextureObject_t map, float *out) {
    __shared__ float tile[24][40];
    int left = blockIdx.x * 32, upper = blockIdx.y * 16;
    for (int i = threadIdx.y * 32 + threadIdx.x; i < 24 * 40; i += 512)
        tile[i / 40][i % 40] = tex2D<float>(map, left + i % 40 - 3.5f, upper + i / 40 - 3.5f);
    __syncthreads();
    float top = 0;
    for (int dy = 0; dy <= 8; dy++)
        for (int dx = 0; dx <= 8; dx++)
            top = fmaxf(top, tile[threadIdx.y + dy][threadIdx.x + dx]);
    out[(upper + threadIdx.y) * MAP_WIDTH + left + threadIdx.x] = top;
}
PAIR(summit) {
    const int n = MAP_WIDTH * MAP_HEIGHT;
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D.devPtr = randoms(n);
    resource.res.pitch2D.desc = cudaCreateChannelDesc<float>();
    resource.res.pitch2D.width = MAP_WIDTH;
    resource.res.pitch2D.height = MAP_HEIGHT;
    resource.res.pitch2D.pitchInBytes = MAP_WIDTH * sizeof(float);
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
    cudaTextureObject_t map;
    cudaCreateTextureObject(&map, &resource, &sampling, nullptr);
    dim3 grid(MAP_WIDTH / 32, MAP_HEIGHT / 16), block(32, 16);
    COMPARE(float, n, (summit_slow<<<grid, block>>>(map, out)),
            (summit_fixed<<<grid, block>>>(map, out)));
    cudaDestroyTextureObject(map);
}
