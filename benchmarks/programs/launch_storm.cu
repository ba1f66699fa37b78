// For each line "LAUNCHES THREADS" of its input, launches that many tiny kernels, and prints the
// host's nanoseconds a launch and its own peak memory in kB.
#include "../../examples/example.h"

#include <chrono>
#include <sys/resource.h>
#include <thread>
#include <vector>

__global__ void tiny() {}

int main() {
    cudaStream_t streams[16];
    for (auto &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (long launches, threads; scanf("%ld %ld", &launches, &threads) == 2 && threads <= 16;) {
        auto start = std::chrono::steady_clock::now();
        std::vector<std::thread> pool;
        for (int i = 0; i < threads; i++)
            pool.emplace_back([=] {
                for (long launch = 0; launch < launches / threads; launch++)
                    tiny<<<1, 32, 0, streams[i]>>>();
                CHECK(cudaStreamSynchronize(streams[i]));
            });
        for (auto &thread : pool)
            thread.join();
        std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
        rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%.1f %ld\n", taken.count() / launches, usage.ru_maxrss);
        fflush(stdout);
    }
}
