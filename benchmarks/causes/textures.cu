// Model-written pairs that are limited by texture fetches: see pairs.cuh.
#include "pairs.cuh"

enum { SIDE = 2048, N = 1 << 21 };

static cudaTextureObject_t texture_of(float *data, size_t count) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {data, cudaCreateChannelDesc<float>(), count * sizeof(float)};
    cudaTextureDesc settings = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &settings, nullptr);
    return texture;
}

__global__ void blur_slow(cudaTextureObject_t image, float *out) {
    int at = thread_index();
    float sum = 0;
    for (int y = 0; y < 7; y++)
        for (int x = 0; x < 7; x++)
            sum += tex1Dfetch<float>(image, at + y * SIDE + x); // HOT blur: texture
    out[at] = sum;
}

__global__ void blur_fixed(const float *image, float *out) {
    int at = thread_index();
    float sum = 0;
    for (int y = 0; y < 7; y++)
        for (int x = 0; x < 7; x++)
            sum += image[at + y * SIDE + x];
    out[at] = sum;
}

PAIR(blur) {
    float *image = randoms(N + 8 * SIDE);
    cudaTextureObject_t texture = texture_of(image, N + 8 * SIDE);
    COMPARE(float, N, (blur_slow<<<N / 256, 256>>>(texture, out)),
            (blur_fixed<<<N / 256, 256>>>(image, out)));
    cudaDestroyTextureObject(texture);
}

__global__ void weights_slow(cudaTextureObject_t weights, const float *in, float *out, int taps) {
    float x = in[thread_index()], sum = 0;
    for (int i = 0; i < taps; i++)
        sum = sum * x + tex1Dfetch<float>(weights, i); // HOT weights: texture
    out[thread_index()] = sum;
}

__global__ void weights_fixed(const float *weights, const float *in, float *out, int taps) {
    float x = in[thread_index()], sum = 0;
    for (int i = 0; i < taps; i++)
        sum = sum * x + weights[i];
    out[thread_index()] = sum;
}

PAIR(weights) {
    float *in = randoms(N), *table = randoms(64);
    cudaTextureObject_t texture = texture_of(table, 64);
    COMPARE(float, N, (weights_slow<<<N / 256, 256>>>(texture, in, out, 64)),
            (weights_fixed<<<N / 256, 256>>>(table, in, out, 64)));
    cudaDestroyTextureObject(texture);
}
