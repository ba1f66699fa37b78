// Does a known amount of work, in the way that its argument names. test_trace.py has the counts.
#include "../../../examples/example.h"

#include <cooperative_groups.h>
#include <csignal>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void tick(int *count) {
    if (threadIdx.x == 0 && blockIdx.x == 0)
        atomicAdd(count, 1);
}

template <int N> __global__ void other(int *count) {
    count[1] = N;
}

__global__ void together(int *count) {
    cooperative_groups::this_grid().sync();
    count[1] = 1;
}

__global__ void spin(long long limit_ns) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < limit_ns);
}

static int *count;

static void ticks(int launches, cudaStream_t stream = 0) {
    if (!count)
        CHECK(cudaMalloc(&count, 1 << 20));
    for (int i = 0; i < launches; i++)
        tick<<<2, 32, 0, stream>>>(count);
    CHECK(cudaStreamSynchronize(stream));
}

static void say_ready() {
    printf("%d\n", getpid());
    fflush(stdout);
}

static void plain() {
    static char host[1 << 20];
    ticks(100);
    other<7><<<dim3(2, 3, 4), dim3(8, 4, 2), 1024>>>(count);
    for (int i = 0; i < 3; i++)
        CHECK(cudaMemcpy(count, host, 1000, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(host, count, 2000, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(count, count + 1000, 4000, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemset(count, 0, 8000));
    int device;
    for (int i = 0; i < 5; i++)
        CHECK(cudaGetDevice(&device));
    spin<<<132, 1>>>(2000000);
    while (cudaStreamQuery(0) == cudaErrorNotReady)
        usleep(100);
}

static void threads() {
    ticks(0);
    std::vector<std::thread> pool;
    for (int i = 0; i < 4; i++)
        pool.emplace_back([] {
            cudaStream_t stream;
            CHECK(cudaStreamCreate(&stream));
            ticks(2500, stream);
        });
    for (auto &thread : pool)
        thread.join();
}

static void short_threads() {
    ticks(0);
    for (int i = 0; i < 300; i++)
        std::thread([] { ticks(2); }).join();
}

static void reset() {
    for (int round = 0; round < 2; round++) {
        count = nullptr;
        ticks(10);
        CHECK(cudaDeviceReset());
    }
}

static void unsynchronised() {
    spin<<<1, 1>>>(20000000);
}

static void graph() {
    ticks(0);
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t ready;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(count, 0, 4096, stream));
    for (int i = 0; i < 10; i++)
        tick<<<2, 32, 0, stream>>>(count);
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiate(&ready, captured));
    cudaProfilerStart();
    for (int i = 0; i < 7; i++)
        CHECK(cudaGraphLaunch(ready, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void cooperative() {
    ticks(0);
    void *arguments[] = {&count};
    for (int i = 0; i < 5; i++)
        CHECK(cudaLaunchCooperativeKernel(together, 4, 32, arguments));
    CHECK(cudaDeviceSynchronize());
}

static void managed() {
    CHECK(cudaMallocManaged(&count, 4096));
    *count = 0;
    ticks(3);
    exit(*count != 3);
}

static void ranges() {
    nvtxRangePushA("before CUDA");
    nvtxRangePop();
    nvtxDomainHandle_t domain = nvtxDomainCreateA("Solver");
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "inner");
    ticks(1);
    nvtxRangeId_t whole = nvtxRangeStartW(L"全部");
    for (int step = 0; step < 3; step++) {
        nvtxRangePushA("step");
        ticks(2);
        nvtxDomainRangePushEx(domain, &event);
        other<1><<<1, 1>>>(count);
        nvtxDomainRangePop(domain);
        nvtxRangePop();
        nvtxMarkA("stepped");
        ticks(10);
    }
    nvtxRangeEnd(whole);
}

static void profiler_api() {
    ticks(10);
    for (int round = 0; round < 2; round++) {
        cudaProfilerStart();
        for (int i = 0; i < 20; i++)
            tick<<<2, 32>>>(count);
        cudaProfilerStop();
        ticks(10);
    }
}

// Phases of 10, 20 and 40 launches, which begin 0, 2 and 3 seconds after the start.
static void phases() {
    auto start = std::chrono::steady_clock::now();
    ticks(10);
    std::this_thread::sleep_until(start + std::chrono::seconds(2));
    ticks(20);
    std::this_thread::sleep_until(start + std::chrono::seconds(3));
    ticks(40);
}

static void forks() {
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            ticks(100);
            _exit(0);
        }
    }
    ticks(100);
    if (fork() == 0) // too late to use CUDA
        exit(0);
    while (wait(nullptr) > 0) {
    }
}

// The habits that the rules look for and the examples lack.
static void bad_habits(const std::string &habit) {
    ticks(habit == "storm" ? 5000 : 1);
    for (int round = 0; habit == "idle" && round < 5; round++) {
        usleep(20000);
        ticks(1);
    }
    for (int round = 0; habit == "allocate" && round < 20; round++) {
        int *scratch;
        CHECK(cudaMalloc(&scratch, 16 << 20));
        tick<<<2, 32>>>(scratch);
        CHECK(cudaFree(scratch));
    }
    if (habit == "bad-launch")
        tick<<<1, 2048>>>(count);
}

static void die(const std::string &way) {
    ticks(1000);
    if (way == "_exit")
        _exit(5);
    if (way == "crash")
        raise(SIGSEGV);
    if (way == "abort")
        abort();
    if (way == "exec")
        execv("/proc/self/exe", std::vector<char *>{(char *)"again", (char *)"threads", 0}.data());
    if (way == "fault") {
        sleep(1);
        tick<<<1, 1>>>(nullptr);
        CHECK(cudaDeviceSynchronize());
    }
    if (way == "endless" || way == "blocked")
        spin<<<1, 1>>>(8000000000);
    say_ready();
    if (way == "blocked") // in a launch, once the queue is full
        ticks(2000);
    // Each line tells of one more kernel that has finished, with more always waiting.
    cudaEvent_t events[8];
    for (int i = 0; way == "busy" && i < 4000; i++) {
        if (i < 8)
            CHECK(cudaEventCreate(&events[i]));
        else if (cudaEventSynchronize(events[i % 8]) == cudaSuccess)
            say_ready();
        spin<<<1, 1>>>(2000000);
        CHECK(cudaEventRecord(events[i % 8]));
    }
    for (int i = 0; way == "storming" && i < 2000; i++) {
        ticks(1000);
        say_ready();
    }
    CHECK(cudaDeviceSynchronize());
    if (way == "asleep")
        sleep(4);
}

int main(int argc, char **argv) {
    const std::pair<const char *, void (*)()> ways[] = {{"plain", plain},
                                                        {"reset", reset},
                                                        {"short-threads", short_threads},
                                                        {"unsynchronised", unsynchronised},
                                                        {"threads", threads},
                                                        {"graph", graph},
                                                        {"managed", managed},
                                                        {"ranges", ranges},
                                                        {"cooperative", cooperative},
                                                        {"phases", phases},
                                                        {"forks", forks},
                                                        {"profiler-api", profiler_api}};
    std::string name = argc > 1 ? argv[1] : "plain";
    for (auto [known, run] : ways)
        if (name == known)
            run();
    if (name == "habit")
        bad_habits(argv[2]);
    if (name == "die")
        die(argv[2]);
}
