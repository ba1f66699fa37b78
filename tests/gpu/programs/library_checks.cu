// Runs the check of libgpulap that its argument names, and aborts if it does not hold.
#undef NDEBUG
#include <cassert>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <gpulap.h>
#include <stdexcept>
#include <thread>
#include <unistd.h>
#include <vector>

static gpulap *lap;
static gpulap_timing timing;

__global__ void wait_ns(unsigned long long ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

__global__ void increment(int *count, int *highest) {
    *highest = max(*highest, ++*count);
}

static void wait_100us(cudaStream_t stream) {
    wait_ns<<<1, 1, 0, stream>>>(100000);
}

static bool about(double ns, double expected_ns) {
    printf("%.0f ns, expecting %.0f\n", ns, expected_ns);
    return fabs(ns / expected_ns - 1) < 0.1;
}

static bool failed_with(int status, const char *words) {
    printf("%d: %s\n", status, gpulap_error());
    return status == GPULAP_FAILED && strstr(gpulap_error(), words);
}

static void many_kernels() {
    auto three = [](cudaStream_t s) { wait_100us(s), wait_100us(s), wait_100us(s); };
    assert(!gpulap_bench(lap, "three", three, &timing));
    assert(about(timing.median_ns, 300e3) && !timing.ungated);
}

static void slow_host() {
    auto slow = [](cudaStream_t s) { usleep(1000), wait_100us(s); };
    assert(!gpulap_bench(lap, "slow host", slow, &timing));
    assert(about(timing.median_ns, 100e3) && !timing.ungated);
}

static void synchronising() {
    auto waits = [](cudaStream_t s) { wait_ns<<<1, 1, 0, s>>>(1000000), cudaDeviceSynchronize(); };
    assert(!gpulap_bench(lap, "waits", waits, &timing));
    assert(about(timing.median_ns, 1e6) && timing.ungated);
}

static double time_flood(int kernels) {
    auto flood = [=](cudaStream_t s) {
        for (int i = 0; i < kernels; i++) {
            if (i % 100 == 0)
                usleep(1000);
            wait_ns<<<1, 1, 0, s>>>(0);
        }
    };
    assert(!gpulap_bench(lap, "flood", flood, &timing));
    printf("%d: %.0f ns, host %.0f ns, ungated %d\n", kernels, timing.median_ns, timing.host_ns,
           timing.ungated);
    assert(!timing.ungated && timing.host_ns > kernels * 10e3);
    return timing.median_ns;
}

static void full_queue() {
    double fitting_ns = time_flood(900);
    assert(about(time_flood(2700), 3 * fitting_ns));
}

static void other_streams() {
    cudaStream_t side;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    auto both = [=](cudaStream_t s) { wait_ns<<<1, 1, 0, s>>>(0), wait_100us(side); };
    assert(!gpulap_bench(lap, "both", both, &timing) && about(timing.median_ns, 100e3));
    auto aside = [=](cudaStream_t) { usleep(1000), wait_100us(side); };
    assert(!gpulap_bench(lap, "aside", aside, &timing) && about(timing.median_ns, 100e3));

    gpulap_options options = {sizeof options};
    options.one_stream = 1;
    assert(!gpulap_bench(lap, "one", both, &timing, &options) && timing.median_ns < 50e3);
}

template <bool Keep> __global__ void read_once(const float4 *in, float *out) {
#if __CUDA_ARCH__ >= 800
    unsigned long long policy;
    if (Keep)
        asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
    else
        asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(policy));
    float4 v;
    asm volatile("ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "l"(in + blockIdx.x * blockDim.x + threadIdx.x), "l"(policy));
    if (v.x + v.y + v.z + v.w < 0)
        *out = 1;
#endif
}

static void lasting_lines() {
    const int blocks = 2048, threads = 256;
    float4 *in;
    size_t set_aside, set_aside_after;
    cudaMalloc(&in, blocks * threads * sizeof *in);
    cudaMemset(in, 0, blocks * threads * sizeof *in);
    cudaDeviceGetLimit(&set_aside, cudaLimitPersistingL2CacheSize);

    gpulap_timing kept;
    auto plain = [=](cudaStream_t s) { read_once<false><<<blocks, threads, 0, s>>>(in, &in->x); };
    auto keep = [=](cudaStream_t s) { read_once<true><<<blocks, threads, 0, s>>>(in, &in->x); };
    assert(!gpulap_bench(lap, "plain", plain, &timing) && !gpulap_bench(lap, "keep", keep, &kept));
    cudaDeviceGetLimit(&set_aside_after, cudaLimitPersistingL2CacheSize);
    assert(about(kept.median_ns, timing.median_ns) && set_aside_after == set_aside);
}

static void sustaining() {
    gpulap_sustained loop;
    gpulap_options options = {sizeof options};
    options.sustain_s = 1;
    options.sustained = &loop;
    assert(!gpulap_bench(lap, "loop", wait_100us, &timing, &options));
    assert(about(loop.median_ns, timing.median_ns) && loop.watts > 5);
    assert(about(loop.joules / loop.watts * 1e9, timing.median_ns));
}

static void restoring() {
    int *cells, seen[2];
    cudaMalloc(&cells, sizeof seen);
    cudaMemset(cells, 0, sizeof seen);
    gpulap_case one = {
        "increment",
        [](cudaStream_t s, void *p) {
            return increment<<<1, 1, 0, s>>>((int *)p, (int *)p + 1), 0;
        },
        [](cudaStream_t s, void *p) { return wait_100us(s), (int)cudaMemsetAsync(p, 0, 4, s); },
        cells};
    assert(!gpulap_bench_cases(lap, &one, 1, nullptr, &timing));
    cudaMemcpy(seen, cells, sizeof seen, cudaMemcpyDeviceToHost);
    assert(seen[1] == 1 && timing.median_ns < 20e3);
}

static void failing() {
    auto illegal = [](cudaStream_t s) { wait_ns<<<1, 4096, 0, s>>>(0); };
    assert(failed_with(gpulap_bench(lap, "illegal", illegal), "queued no work"));
    gpulap_case cases[] = {{"good", [](cudaStream_t s, void *) { return wait_100us(s), 0; }},
                           {"bad", [](cudaStream_t, void *) { return 7; }}};
    gpulap_timing both[2];
    assert(failed_with(gpulap_bench_cases(lap, cases, 2, nullptr, both), "bad: its callback"));
    assert(about(both[0].median_ns, 100e3) && std::isnan(both[1].median_ns));
    try {
        gpulap_bench(lap, "throws", [](cudaStream_t) { throw std::range_error("mine"); });
        assert(false);
    } catch (const std::range_error &) {
    }
    auto faults = [](cudaStream_t s) { increment<<<1, 1, 0, s>>>(nullptr, nullptr); };
    assert(failed_with(gpulap_bench(lap, "faults", faults), "ILLEGAL_ADDRESS"));
}

static void too_long() {
    gpulap_options options = {sizeof options};
    options.limit_s = 0.05;
    auto endless = [](cudaStream_t s) { wait_ns<<<1, 1, 0, s>>>(300000000); };
    assert(failed_with(gpulap_bench(lap, "endless", endless, &timing, &options), "still running"));
}

static void time_region(const char *name, cudaStream_t stream, unsigned long long ns) {
    gpulap_span span;
    assert(!gpulap_gpu_begin(lap, name, stream, &span));
    wait_ns<<<1, 1, 0, stream>>>(ns);
    assert(!gpulap_end(lap, &span));
}

static void regions() {
    time_region("warm", nullptr, 0);
    time_region("long", nullptr, 200000000);
    assert(!gpulap_read(lap, "long", &timing) && timing.samples == 0);
    assert(cudaStreamQuery(nullptr) == cudaErrorNotReady);
    cudaDeviceSynchronize();
    assert(!gpulap_read(lap, "long", &timing) && timing.samples == 1);
    assert(about(timing.median_ns, 200e6));
}

static void capturing() {
    cudaStream_t stream, other;
    cudaGraph_t graph;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    time_region("before", stream, 0);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    time_region("captured", stream, 0);
    time_region("beside", other, 0);
    assert(!gpulap_read(lap, "captured", &timing) && timing.samples == 0);
    assert(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
}

static void threads() {
    std::vector<std::thread> all;
    for (int i = 0; i < 4; i++)
        all.emplace_back([] {
            cudaStream_t stream;
            cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
            for (int pass = 0; pass < 500; pass++)
                time_region("shared", stream, 1000);
            assert(!gpulap_bench(lap, "in turn", wait_100us));
        });
    for (auto &thread : all)
        thread.join();
    cudaDeviceSynchronize();
    assert(!gpulap_read(lap, "shared", &timing) && timing.samples == 2000);
}

int main(int, char **argv) {
#define CHECK(name) std::pair<const char *, void (*)()>(#name, name)
    for (auto [name, run] : {CHECK(many_kernels), CHECK(slow_host), CHECK(synchronising),
                             CHECK(full_queue), CHECK(restoring), CHECK(failing), CHECK(too_long),
                             CHECK(other_streams), CHECK(lasting_lines), CHECK(sustaining),
                             CHECK(regions), CHECK(capturing), CHECK(threads)})
        if (!strcmp(argv[1], name)) {
            lap = gpulap_open();
            run();
            assert(!gpulap_save(lap, "saved.json", false));
            gpulap_close(lap);
            return 0;
        }
    return 2;
}
