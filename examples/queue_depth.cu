// How many launches does a stream's queue hold? Usage: queue_depth [--mistake] [LAUNCHES]
//
// The mistake starts with a "slow" kernel that stores nothing, which the compiler reduces to an
// empty one. It then launches until a call blocks, with an event after each kernel, so it counts
// pairs and finds half the depth. The mended form bounds its own queue, and never blocks in a
// launch. `gpulap probe queue` measures the depths.
#include "example.h"

#include <chrono>

__global__ void slow_in_vain(int steps) {
    float value = threadIdx.x;
    for (int step = 0; step < steps; step++)
        value = value * 1.001f + 1;
}

__global__ void slow(float *out, int steps) {
    float value = threadIdx.x;
    for (int step = 0; step < steps; step++)
        value = value * 1.001f + 1;
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

int main(int argc, char **argv) {
    bool mistake = wants_mistake(argc, argv);
    const int launches = size_argument(argc, argv, 1000), steps = 100000, threads = 32, batch = 50;
    int blocks = sm_count(), first_blocked = -1;
    float *out;
    cudaEvent_t event;
    CHECK(cudaMalloc(&out, blocks * threads * sizeof *out));
    CHECK(cudaEventCreate(&event));
    if (mistake)
        slow_in_vain<<<blocks, threads>>>(steps);
    for (int launch = 0; launch < launches; launch++) {
        auto start = std::chrono::steady_clock::now();
        slow<<<blocks, threads>>>(out, steps);
        CHECK(cudaEventRecord(event));
        bool blocked = std::chrono::steady_clock::now() - start > std::chrono::microseconds(100);
        if (blocked && launch > 2 * batch && first_blocked < 0)
            first_blocked = launch;
        if (!mistake && launch % batch == 0)
            CHECK(cudaEventSynchronize(event));
    }
    CHECK(cudaDeviceSynchronize());
    if (mistake)
        printf("the first launch to block was number %d\n", first_blocked);
    else
        printf("%d launches, at most %d waiting\n", launches, batch);
}
