// How long does cudaSetDevice take? Usage: set_device [--mistake]
//
// The mistake times a host call with GPU events, reads them before they have happened, and ignores
// the error. `gpulap probe api` answers the question for all the common calls.
#include "example.h"

#include <chrono>

int main(int argc, char **argv) {
    const int rounds = 1000;
    double total_ns = 0;
    CHECK(cudaSetDevice(0));
    if (wants_mistake(argc, argv)) {
        cudaEvent_t start, stop;
        cudaEventCreate(&start);
        cudaEventCreate(&stop);
        for (int round = 0; round < rounds; round++) {
            float milliseconds = 0;
            cudaEventRecord(start);
            cudaSetDevice(0);
            cudaEventRecord(stop);
            cudaEventElapsedTime(&milliseconds, start, stop);
            total_ns += milliseconds * 1e6;
        }
    } else {
        auto start = std::chrono::steady_clock::now();
        for (int round = 0; round < rounds; round++)
            CHECK(cudaSetDevice(0));
        total_ns = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    }
    printf("cudaSetDevice: %.0f ns a call\n", total_ns / rounds);
}
