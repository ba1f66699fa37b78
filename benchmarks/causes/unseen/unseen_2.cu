// Model-written pairs, by a writer who had not seen gpulap's rules: see pairs.cuh.
#include "pairs.cuh"

// Burns the fuel in each cell of a flame. The few stiff cells take many more substeps.
__global__ void burn_slow(const float *fuel, const int *substeps, float *out) {
    int cell = thread_index(), steps = substeps[cell];
    float y = fuel[cell], dt = 0.5f / steps;
    for (int s = 0; s < steps; s++)
        y -= dt * y * y * (1.5f - y); // HOT burn: divergence
    out[cell] = y;
}
// `order` lists the stiff cells of each run of 1024 before its other cells.
__global__ void burn_fixed(const float *fuel, const int *substeps, const int *order, float *out) {
    int cell = order[thread_index()], steps = substeps[cell];
    float y = fuel[cell], dt = 0.5f / steps;
    for (int s = 0; s < steps; s++)
        y -= dt * y * y * (1.5f - y);
    out[cell] = y;
}
PAIR(burn) {
    const int n = 1 << 19;
    auto stiff = [](size_t i) { return i % 16 == scramble(i / 16) % 16; };
    std::vector<int> sorted;
    for (int run = 0; run < n; run += 1024)
        for (bool wanted : {true, false})
            for (int i = run; i < run + 1024; i++)
                if (stiff(i) == wanted)
                    sorted.push_back(i);
    float *fuel = randoms(n);
    int *substeps = filled<int>(n, [&](size_t i) { return stiff(i) ? 800 : 16; });
    int *order = filled<int>(n, [&](size_t i) { return sorted[i]; });
    COMPARE(float, n, (burn_slow<<<n / 256, 256>>>(fuel, substeps, out)),
            (burn_fixed<<<n / 256, 256>>>(fuel, substeps, order, out)));
}

// Lays one greyscale image over another.
__global__ void overlay_slow(const float *top, const float *bottom, float alpha, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * 2048 + x;
    out[i] = alpha * top[i] + (1 - alpha) * bottom[i]; // HOT overlay: small-blocks
}
__global__ void overlay_fixed(const float *top, const float *bottom, float alpha, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * 2048 + x;
    out[i] = alpha * top[i] + (1 - alpha) * bottom[i];
}
PAIR(overlay) {
    const int n = 2048 * 1536;
    float *top = randoms(n);
    float *bottom = filled<float>(n, [](size_t i) { return i % 2048 / 2048.f; });
    COMPARE(float, n, (overlay_slow<<<dim3(128, 1536), 16>>>(top, bottom, .3f, out)),
            (overlay_fixed<<<dim3(16, 384), dim3(128, 4)>>>(top, bottom, .3f, out)));
}

// Divides each document's 512 topic weights by their total.
__global__ void topics_slow(const float *weights, float *out) {
    __shared__ float row[512], total;
    float w = weights[thread_index()];
    row[threadIdx.x] = w;
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int t = 0; t < blockDim.x; t++)
            sum += row[t];
        total = sum;
    }
    __syncthreads(); // HOT topics: barrier
    out[thread_index()] = 100 * w / total;
}
__global__ void topics_fixed(const float *weights, float *out) {
    const float *row = weights + thread_index() / 32 * 512;
    float *result = out + thread_index() / 32 * 512;
    int lane = threadIdx.x % 32;
    float w[16], sum = 0;
    for (int t = 0; t < 16; t++)
        sum += w[t] = row[t * 32 + lane];
    float scale = 100 / warp_sum(sum);
    for (int t = 0; t < 16; t++)
        result[t * 32 + lane] = w[t] * scale;
}
PAIR(topics) {
    const int documents = 8192, n = documents * 512;
    float *weights = randoms(n);
    COMPARE(float, n, (topics_slow<<<documents, 512>>>(weights, out)),
            (topics_fixed<<<documents / 8, 256>>>(weights, out)));
}

// Where the logistic map's orbit ends, for growth rates at which it settles.
__global__ void logistic_slow(const float *rate, int n, int rounds, float *out) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        float r = 1.5f + rate[i], x = 0.3f;
        for (int k = 0; k < rounds; k++)
            x = r * x * (1 - x); // HOT logistic: small-grid
        out[i] = x;
    }
}
__global__ void logistic_fixed(const float *rate, int n, int rounds, float *out) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        float r = 1.5f + rate[i], x = 0.3f;
        for (int k = 0; k < rounds; k++)
            x = r * x * (1 - x);
        out[i] = x;
    }
}
PAIR(logistic) {
    const int n = 1 << 18;
    float *rate = randoms(n);
    COMPARE(float, n, (logistic_slow<<<12, 1024>>>(rate, n, 400, out)),
            (logistic_fixed<<<n / 256, 256>>>(rate, n, 400, out)));
}

// Plays a looped recording, kept in shared memory, with 64 fading echoes.
constexpr int LOOP = 32768;

__global__ void echoes_slow(const float *sound, int chunk, int delay, float *out) {
    extern __shared__ float loop[];
    for (int i = threadIdx.x; i < LOOP; i += blockDim.x)
        loop[i] = sound[i];
    __syncthreads();
    for (int i = threadIdx.x; i < chunk; i += blockDim.x) {
        int t = blockIdx.x * chunk + i;
        float mix = 0;
#pragma unroll 16
        for (int e = 63; e >= 0; e--)
            mix = 0.93f * mix + loop[(t - e * delay) & (LOOP - 1)]; // HOT echoes: tail
        out[t] = mix;
    }
}
__global__ void echoes_fixed(const float *sound, int chunk, int delay, float *out) {
    extern __shared__ float loop[];
    for (int i = threadIdx.x; i < LOOP; i += blockDim.x)
        loop[i] = sound[i];
    __syncthreads();
    for (int i = threadIdx.x; i < chunk; i += blockDim.x) {
        int t = blockIdx.x * chunk + i;
        float mix = 0;
#pragma unroll 16
        for (int e = 63; e >= 0; e--)
            mix = 0.93f * mix + loop[(t - e * delay) & (LOOP - 1)];
        out[t] = mix;
    }
}
PAIR(echoes) {
    const int sms = sm_count(), bars = sms + 8, n = bars * sms * 256, bytes = LOOP * sizeof(float);
    cudaFuncSetAttribute(echoes_slow, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    cudaFuncSetAttribute(echoes_fixed, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    float *sound = randoms(LOOP);
    COMPARE(float, n, (echoes_slow<<<bars, 1024, bytes>>>(sound, n / bars, 441, out)),
            (echoes_fixed<<<sms, 1024, bytes>>>(sound, n / sms, 441, out)));
}

// Each merchant's takings. A few merchants have most of the payments.
__global__ void takings_slow(const float *amount, const int *first, float *out) {
    int merchant = blockIdx.x, end = first[merchant + 1];
    float sum = 0;
    for (int i = first[merchant] + threadIdx.x; i < end; i += blockDim.x)
        sum += amount[i]; // HOT takings: imbalance
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&out[merchant], sum);
}
// A block takes one page of 4096 payments, all of one merchant.
__global__ void takings_fixed(const float *amount, const int *owner, float *out) {
    int merchant = owner[blockIdx.x], end = (blockIdx.x + 1) * 4096;
    float sum = 0;
    for (int i = blockIdx.x * 4096 + threadIdx.x; i < end; i += blockDim.x)
        sum += amount[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&out[merchant], sum);
}
PAIR(takings) {
    const int merchants = 1500;
    std::vector<int> starts{0}, owners;
    for (int m = 0; m < merchants; m++) {
        owners.insert(owners.end(), m % 250 == 40 ? 64 : 1, m);
        starts.push_back(owners.size() * 4096);
    }
    const int pages = owners.size();
    float *amount = randoms(starts.back());
    int *first = filled<int>(merchants + 1, [&](size_t m) { return starts[m]; });
    int *owner = filled<int>(pages, [&](size_t p) { return owners[p]; });
    COMPARE(float, merchants, (takings_slow<<<merchants, 256>>>(amount, first, out)),
            (takings_fixed<<<pages, 256>>>(amount, owner, out)));
}
