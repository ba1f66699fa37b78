// The C++ half of benchmarks/timing.py. Each mode prints one JSON object a line.
//   launch   runs every subject 200 times, for `gpulap trace` to give the reference
//   bench    times them with libgpulap, cold and hot
//   events   times the long ones with events alone, behind a blocking kernel or a reading flush
//   ties     compares copies of one kernel, and kernels 2% apart, 100 times each
#include "timing_kernels.cuh"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <gpulap.h>
#include <string>
#include <vector>

using Launch = std::function<void(cudaStream_t)>;

struct Subject {
    std::string name;
    Launch launch;
};

constexpr unsigned SIDE = 16384;
constexpr size_t ELEMENTS = size_t(SIDE) * SIDE;
static float *a, *b, *c;
static gpulap *lap;

static long long cycles(double us) {
    int khz;
    cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0);
    return (long long)(us * khz / 1e3);
}

template <int Copy> static Launch spin_for(double us) {
    return [length = cycles(us)](cudaStream_t s) { spin<Copy><<<1, 32, 0, s>>>(length); };
}

static Launch read_mib(const float *from, unsigned mib) {
    return [=](cudaStream_t s) { read_all<<<mib << 8, 256, 0, s>>>((const float4 *)from, c); };
}

static void sum(cudaStream_t s) {
    matrix_sum<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 32), 0, s>>>(a, b, c, SIDE);
}

static std::vector<Subject> short_subjects() {
    std::vector<Subject> all;
    for (int us : {1, 3, 10, 30, 100})
        all.push_back({"spin " + std::to_string(us) + " us", spin_for<0>(us)});
    all.push_back(
        {"tile by row", [](auto s) { tile<false><<<1, dim3(32, 32), 0, s>>>((int *)c); }});
    all.push_back(
        {"tile by column", [](auto s) { tile<true><<<1, dim3(32, 32), 0, s>>>((int *)c); }});
    for (int kib : {4, 256, 1024})
        all.push_back({"copy " + std::to_string(kib) + " KiB",
                       [=](auto s) { copy<<<kib, 256, 0, s>>>(a, c); }});
    return all;
}

static void check(int status) {
    if (status) {
        fprintf(stderr, "%s\n", gpulap_error());
        exit(1);
    }
}

static void launch() {
    for (auto &subject : short_subjects()) {
        for (int i = 0; i < 200; i++)
            subject.launch(nullptr);
        cudaDeviceSynchronize();
        printf("{\"name\": \"%s\", \"launches\": 200}\n", subject.name.c_str());
    }
}

static void bench() {
    auto all = short_subjects();
    all.insert(all.begin(), {"first", spin_for<0>(1)});
    all.push_back({"read 32 MiB", read_mib(a, 32)});
    all.push_back({"matrix sum", sum});
    for (int cache : {GPULAP_COLD, GPULAP_HOT})
        for (auto &subject : all) {
            gpulap_options options = {sizeof options, cache};
            gpulap_timing t;
            auto begin = std::chrono::steady_clock::now();
            check(gpulap_bench(lap, subject.name.c_str(), subject.launch, &t, &options));
            std::chrono::duration<double, std::milli> wall =
                std::chrono::steady_clock::now() - begin;
            printf("{\"name\": \"%s\", \"cache\": \"%s\", \"ns\": %.0f, \"margin_ns\": %.0f, "
                   "\"samples\": %ld, \"wall_ms\": %.2f}\n",
                   subject.name.c_str(), cache == GPULAP_HOT ? "hot" : "cold", t.median_ns,
                   (t.ci_high_ns - t.ci_low_ns) / 2, t.samples, wall.count());
        }
}

// `before` keeps the GPU busy while the host queues the events and the subject.
static void by_events(const char *name, const Launch &before, const Launch &subject) {
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    std::vector<float> ms(101);
    for (float &sample : ms) {
        before(nullptr);
        cudaEventRecord(start);
        subject(nullptr);
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&sample, start, end);
    }
    std::sort(ms.begin(), ms.end());
    printf("{\"name\": \"%s\", \"ns\": %.0f}\n", name, ms[ms.size() / 2] * 1e6);
}

static void events() {
    auto flush = [](cudaStream_t s) {
        cudaMemsetAsync(b, 0x3d, 128 << 20, s);
        read_mib(b, 128)(s);
        read_mib(b, 128)(s);
    };
    by_events("matrix sum", spin_for<1>(100), sum);
    by_events("read 32 MiB", flush, read_mib(a, 32));
    by_events("spin 10 us", flush, spin_for<0>(10));
}

static void count_differences(const char *name, int cache, Launch first, Launch second) {
    gpulap_work *call = [](cudaStream_t s, void *work) { return (*(Launch *)work)(s), 0; };
    gpulap_case cases[] = {{"first", call, nullptr, &first}, {"second", call, nullptr, &second}};
    gpulap_options options = {sizeof options, cache};
    int runs = 100, different = 0;
    for (int run = 0; run < runs; run++) {
        gpulap_timing t[2];
        check(gpulap_bench_cases(lap, cases, 2, &options, t));
        different += t[0].ci_high_ns < t[1].ci_low_ns || t[1].ci_high_ns < t[0].ci_low_ns;
    }
    printf("{\"name\": \"%s\", \"cache\": \"%s\", \"runs\": %d, \"different\": %d}\n", name,
           cache == GPULAP_HOT ? "hot" : "cold", runs, different);
}

static void ties() {
    count_differences("2% apart, read 150 MiB", GPULAP_COLD, read_mib(a, 150), read_mib(a, 153));
    count_differences("2% apart, spin 50 us", GPULAP_COLD, spin_for<0>(50), spin_for<1>(51));
    count_differences("copies, read 150 MiB", GPULAP_COLD, read_mib(a, 150), read_mib(a, 150));
    count_differences("copies, spin 50 us", GPULAP_COLD, spin_for<0>(50), spin_for<1>(50));
    for (int cache : {GPULAP_COLD, GPULAP_HOT})
        count_differences("copies, spin 1 us", cache, spin_for<0>(1), spin_for<1>(1));
}

int main(int argc, char **argv) {
    if (cudaMalloc(&a, 3 * ELEMENTS * sizeof(float)) != cudaSuccess)
        return fprintf(stderr, "needs a GPU with 3 GiB free\n"), 1;
    b = a + ELEMENTS;
    c = b + ELEMENTS;
    cudaMemset(a, 0x3c, 2 * ELEMENTS * sizeof(float));
    cudaDeviceSynchronize();
    lap = gpulap_open();
    std::pair<const char *, void (*)()> modes[] = {
        {"launch", launch}, {"bench", bench}, {"events", events}, {"ties", ties}};
    for (auto [name, run] : modes)
        if (argc == 2 && !strcmp(argv[1], name))
            return run(), cudaDeviceSynchronize() != cudaSuccess;
    return fprintf(stderr, "usage: timing_subjects launch|bench|events|ties\n"), 2;
}
