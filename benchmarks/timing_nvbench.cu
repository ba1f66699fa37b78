// The same kernels under nvbench. Build this against your copy of it, and give the program to
// benchmarks/timing.py with --nvbench.
#include "programs/timing_kernels.cuh"

#include <nvbench/nvbench.cuh>

static void spin_us(nvbench::state &state) {
    int khz;
    cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0);
    long long cycles = state.get_int64("us") * khz / 1000;
    state.exec(nvbench::exec_tag::no_batch, [=](nvbench::launch &launch) {
        spin<0><<<1, 32, 0, launch.get_stream()>>>(cycles);
    });
}

NVBENCH_BENCH(spin_us).add_int64_axis("us", {1, 10, 100});
