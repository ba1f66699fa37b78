// Makes a program of pairs of kernels, for causes.py. NAME_slow has one planted fault, and
// NAME_fixed computes the same without it. A comment "HOT NAME: CAUSE" ends each line of the slow
// kernel on which its time should be seen. The program launches each kernel once, and fails if the
// two of a pair disagree.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static std::vector<void (*)()> pairs;
static std::vector<void *> allocations;
static int disagreements;

// Starts the function that sets up and launches one pair.
#define PAIR(name)                                                                                 \
    static void name();                                                                            \
    static const bool name##_is_listed = (pairs.push_back(name), true);                            \
    static void name()

__device__ inline int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline int thread_count() {
    return gridDim.x * blockDim.x;
}

__device__ inline float warp_sum(float value) {
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

inline int sm_count() {
    int count;
    cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0);
    return count;
}

inline unsigned scramble(size_t index) {
    unsigned bits = (unsigned)index * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return bits ^ bits >> 13;
}

// From 0 to 1.
inline float random_at(size_t index) {
    return (float)(scramble(index) >> 8) / (1 << 24);
}

// A buffer on the GPU whose element i is value(i). It lasts until its pair ends.
template <class T, class Value> T *filled(size_t count, Value value) {
    std::vector<T> host(count);
    for (size_t i = 0; i < count; i++)
        host[i] = value(i);
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    allocations.push_back(device);
    return device;
}

inline float *randoms(size_t count) {
    return filled<float>(count, random_at);
}

template <class T, class Launch> std::vector<T> output_of(T *out, size_t count, Launch launch) {
    std::vector<T> host(count);
    cudaMemset(out, 0, count * sizeof(T));
    launch(out);
    cudaError_t error = cudaGetLastError();
    if (error || (error = cudaMemcpy(host.data(), out, count * sizeof(T), cudaMemcpyDefault))) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(2);
    }
    return host;
}

// Gives each launch an output of `count` zeros, and compares the two to within 1%.
#define COMPARE(T, count, slow, fixed)                                                             \
    compare<T>(                                                                                    \
        __func__, count, [&](T *out) { slow; }, [&](T *out) { fixed; })

template <class T, class Slow, class Fixed>
void compare(const char *name, size_t count, Slow slow, Fixed fixed) {
    T *out = filled<T>(count, [](size_t) { return 0; });
    std::vector<T> expected = output_of(out, count, slow), got = output_of(out, count, fixed);
    for (size_t i = 0; i < count; i++) {
        if (!(fabs((double)got[i] - expected[i]) <= 0.01 * (1 + fabs((double)expected[i])))) {
            fprintf(stderr, "%s: element %zu is %g, not %g\n", name, i, (double)got[i],
                    (double)expected[i]);
            disagreements++;
            return;
        }
    }
}

int main() {
    for (auto pair : pairs) {
        pair();
        for (void *allocation : allocations)
            cudaFree(allocation);
        allocations.clear();
    }
    return disagreements != 0;
}
