// Launches for replay to capture, one case a run. A kernel traps if its data is not what the
// program gave it, so a replay that runs at all has the right data. Each case prints a checksum of
// its results, which a capture must not change.
#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (cudaError_t error = (call)) {                                                          \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(error));                 \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int SIDE = 256, N = SIDE * SIDE, TILE = 32, BLOCK = 256;
constexpr size_t BYTES = N * sizeof(float);

__device__ void require(bool holds) {
    if (!holds)
        __trap();
}

__device__ int thread_number() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static float *counting(float *place = nullptr) {
    std::vector<float> values(N);
    for (int i = 0; i < N; i++)
        values[i] = i;
    if (!place)
        CHECK(cudaMalloc(&place, BYTES));
    CHECK(cudaMemcpy(place, values.data(), BYTES, cudaMemcpyDefault));
    return place;
}

static void print(const float *data) {
    std::vector<unsigned> words(N);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(words.data(), data, BYTES, cudaMemcpyDefault));
    unsigned long long sum = 0;
    for (unsigned word : words)
        sum = sum * 31 + word;
    printf("checksum %llx\n", sum);
}

__global__ void double_in_place(float *data) {
    int i = thread_number();
    if (i < N) {
        require(data[i] == i);
        data[i] *= 2;
    }
}

static void run_in_place(float *data) {
    double_in_place<<<N / BLOCK, BLOCK>>>(data);
    print(data);
}

template <int Factor> __global__ void scale(float *data) {
    data[thread_number()] *= Factor;
}

static void instance() {
    float *data = counting();
    scale<3><<<N / BLOCK, BLOCK>>>(data);
    print(data);
}

__global__ void sum_atomically(const float *data, float *sums) {
    int i = thread_number();
    if (i < N)
        atomicAdd(&sums[i % 64], fmodf(data[i], 8));
}

static void atomic() {
    float *sums = counting();
    sum_atomically<<<N / BLOCK, BLOCK>>>(counting(), sums);
    print(sums);
}

// Right only with blocks of TILE × TILE.
__global__ void transpose(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE, y = blockIdx.y * TILE, column = threadIdx.x, row = threadIdx.y;
    bool inside = x < SIDE && y < SIDE && column < TILE && row < TILE;
    if (inside)
        tile[row][column] = in[(y + row) * SIDE + x + column];
    __syncthreads();
    if (inside)
        out[(x + row) * SIDE + y + column] = tile[column][row];
}

// With `pooled`, input and output lie in one allocation, as they do under a framework.
static void transposes(bool pooled) {
    float *pool = nullptr;
    if (pooled)
        CHECK(cudaMalloc(&pool, 4 * BYTES));
    float *in = counting(pooled ? pool + N : nullptr), *out = counting(pooled ? in + N : nullptr);
    for (int i = 0; i < 12; i++)
        transpose<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(in, out);
    print(out);
}

__global__ void count_launches(float *data, int launch) {
    require(data[1] == 1 + launch);
    data[1]++;
}

static void repeated() {
    float *data = counting();
    for (int i = 0; i < 5; i++)
        count_launches<<<1, 1>>>(data, i);
    print(data);
}

struct samplers {
    cudaTextureObject_t linear, array, mipmapped;
    cudaSurfaceObject_t surface;
};

__global__ void sample(samplers from, float *out) {
    int i = thread_number(), x = i % SIDE, y = i / SIDE;
    if (i >= N)
        return;
    require(tex1Dfetch<float>(from.linear, i) == i);
    require(tex2D<float>(from.array, x, y) == i);
    require(surf2Dread<float>(from.surface, x * sizeof(float), y) == i);
    require(tex2DLod<float>(from.mipmapped, 0.0f, 0.0f, 1.0f) == 7);
    out[i] = -tex2D<float>(from.array, y, x);
}

static void textures() {
    float *data = counting(), *out = counting();
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc linear = {cudaResourceTypeLinear}, array = {cudaResourceTypeArray},
                     mipmapped = {cudaResourceTypeMipmappedArray};
    linear.res.linear = {data, format, BYTES};
    size_t pitch = SIDE * sizeof(float);
    CHECK(cudaMallocArray(&array.res.array.array, &format, SIDE, SIDE, cudaArraySurfaceLoadStore));
    CHECK(cudaMemcpy2DToArray(array.res.array.array, 0, 0, data, pitch, pitch, SIDE,
                              cudaMemcpyDefault));
    cudaArray_t level;
    CHECK(cudaMallocMipmappedArray(&mipmapped.res.mipmap.mipmap, &format, {2, 2}, 2));
    CHECK(cudaGetMipmappedArrayLevel(&level, mipmapped.res.mipmap.mipmap, 1));
    CHECK(cudaMemcpy2DToArray(level, 0, 0, data + 7, 4, 4, 1, cudaMemcpyDefault));
    cudaTextureDesc plain = {}, levels = {};
    levels.normalizedCoords = true;
    levels.maxMipmapLevelClamp = 1;
    samplers all;
    cudaTextureObject_t gap;
    CHECK(cudaCreateTextureObject(&gap, &linear, &plain, nullptr));
    CHECK(cudaCreateTextureObject(&all.array, &array, &plain, nullptr));
    CHECK(cudaCreateSurfaceObject(&all.surface, &array));
    CHECK(cudaCreateTextureObject(&all.linear, &linear, &plain, nullptr));
    CHECK(cudaCreateTextureObject(&all.mipmapped, &mipmapped, &levels, nullptr));
    CHECK(cudaDestroyTextureObject(gap));
    sample<<<N / BLOCK, BLOCK>>>(all, out);
    print(out);
}

struct node {
    const float *values;
    const node *next;
};

struct job {
    char tag;
    const node *list;
    float *out;
};

__global__ void walk_list(job work) {
    int i = thread_number(), length = 0;
    if (i >= N)
        return;
    for (const node *at = work.list; at; at = at->next, length++)
        require(at->values[i] == i);
    require(length == 3 && work.tag == 'x');
    work.out[i] = 3.0f * i;
}

// Gaps put each allocation on pages of its own, so that none is restored by luck.
static void pointers() {
    node head = {}, *list = nullptr;
    for (int i = 0; i < 3; i++) {
        float *values, *gap;
        CHECK(cudaMalloc(&gap, 8 << 20));
        CHECK(cudaMalloc(&values, 4 << 20));
        head = {counting(values), list};
        CHECK(cudaMalloc(&list, 4 << 20));
        CHECK(cudaMemcpy(list, &head, sizeof head, cudaMemcpyDefault));
    }
    float *out = counting();
    walk_list<<<N / BLOCK, BLOCK>>>({'x', list, out});
    print(out);
}

__constant__ float weights[4];
__device__ float totals[N];
__device__ float *into_totals = totals;
static __device__ const float *input;
__managed__ int offset;

__global__ void use_variables(const float *also_totals) {
    int i = thread_number();
    if (i >= N)
        return;
    require(weights[3] == 4 && offset == 5 && input[i] == i && totals[i] == i);
    require(into_totals == totals && also_totals == totals);
    totals[i] += weights[i % 4];
}

static void variables() {
    const float values[] = {1, 2, 3, 4}, *data = counting();
    float *address;
    CHECK(cudaMemcpyToSymbol(weights, values, sizeof values));
    CHECK(cudaMemcpyToSymbol(input, &data, sizeof data));
    CHECK(cudaGetSymbolAddress((void **)&address, totals));
    offset = 5;
    use_variables<<<N / BLOCK, BLOCK>>>(counting(address));
    print(address);
}

__device__ __noinline__ float negate(float x) {
    return -x;
}

__device__ float (*operations[])(float) = {negate};

__global__ void call_through_table(float *data, int which) {
    int i = thread_number();
    if (i < N)
        data[i] = operations[which](data[i]);
}

static void function_table() {
    float *data = counting();
    call_through_table<<<N / BLOCK, BLOCK>>>(data, 0);
    print(data);
}

__global__ void meet_in_grid(float *data) {
    extern __shared__ float spare[];
    spare[20000] = data[0];
    cooperative_groups::this_grid().sync();
    require(spare[20000] == 0);
    data[thread_number()] += 1;
}

static void cooperative() {
    constexpr int SHARED_BYTES = 96 << 10;
    float *data = counting();
    void *arguments[] = {&data};
    CHECK(cudaFuncSetAttribute(meet_in_grid, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               SHARED_BYTES));
    CHECK(cudaLaunchCooperativeKernel((void *)meet_in_grid, 8, 32, arguments, SHARED_BYTES));
    print(data);
}

__global__ void in_cluster(float *data) {
#if __CUDA_ARCH__ >= 900
    require(cooperative_groups::this_cluster().num_blocks() == 2);
#endif
    data[thread_number()] += 1;
}

static void cluster() {
    float *data = counting();
    cudaLaunchAttribute pair = {cudaLaunchAttributeClusterDimension};
    pair.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {N / BLOCK, BLOCK, 0, cudaStreamPerThread, &pair, 1};
    CHECK(cudaLaunchKernelEx(&config, in_cluster, data));
    print(data);
}

__global__ void bump(float *counter) {
    atomicAdd(counter, 1);
}

// Other threads launch and wait all through the capture.
static void threads() {
    float *busy = counting(), *data = counting();
    std::atomic<int> launches{0};
    std::atomic<bool> done{false};
    auto keep_busy = [&] {
        while (!done) {
            bump<<<1, 1, 0, cudaStreamPerThread>>>(busy);
            if (launches++ % 64 == 0)
                CHECK(cudaStreamSynchronize(cudaStreamPerThread));
        }
    };
    std::thread first(keep_busy), second(keep_busy);
    while (launches < 1000)
        std::this_thread::yield();
    run_in_place(data);
    done = true;
    first.join();
    second.join();
}

static void host_memory() {
    float *data;
    CHECK(cudaMallocHost(&data, BYTES));
    run_in_place(counting(data));
}

static void host_memory_in_struct() {
    node head = {}, *list = nullptr;
    for (int i = 0; i < 3; i++) {
        head = {counting(), list};
        CHECK(cudaMalloc(&list, sizeof head));
        CHECK(cudaMemcpy(list, &head, sizeof head, cudaMemcpyDefault));
    }
    float *out;
    CHECK(cudaMallocHost(&out, BYTES));
    walk_list<<<N / BLOCK, BLOCK>>>({'x', list, out});
    print(out);
}

static void shared_with_process() {
    float *data = counting();
    cudaIpcMemHandle_t handle;
    CHECK(cudaIpcGetMemHandle(&handle, data));
    run_in_place(data);
}

static void graph() {
    float *data = counting();
    cudaGraph_t recorded;
    cudaGraphExec_t ready;
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    double_in_place<<<N / BLOCK, BLOCK, 0, cudaStreamPerThread>>>(data);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &recorded));
    CHECK(cudaGraphInstantiate(&ready, recorded));
    CHECK(cudaGraphLaunch(ready, cudaStreamPerThread));
    print(data);
}

__global__ void wait_for_doubling(const volatile float *data) {
    constexpr long long LIMIT_CYCLES = 10'000'000'000;
    for (long long start = clock64(); data[1] != 2 && clock64() - start < LIMIT_CYCLES;)
        ;
}

static void waiting() {
    float *data = counting();
    cudaFuncAttributes loaded;
    cudaStream_t side;
    CHECK(cudaFuncGetAttributes(&loaded, double_in_place));
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    wait_for_doubling<<<1, 1, 0, side>>>(data);
    run_in_place(data);
}

// Takes over half of the card, as a framework's pool may.
static void huge_pool() {
    size_t free_bytes, total_bytes;
    float *pool;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    CHECK(cudaMalloc(&pool, total_bytes / 2 + (64 << 20)));
    run_in_place(counting(pool));
}

static void stream_ordered() {
    float *data;
    CHECK(cudaMallocAsync(&data, BYTES, nullptr));
    run_in_place(counting(data));
}

static void managed() {
    float *data;
    CHECK(cudaMallocManaged(&data, BYTES));
    run_in_place(counting(data));
}

static void after_reset() {
    count_launches<<<1, 1>>>(counting(), 0);
    CHECK(cudaDeviceReset());
    run_in_place(counting());
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)();
    } cases[] = {{"in-place", [] { run_in_place(counting()); }},
                 {"template", instance},
                 {"atomic", atomic},
                 {"transpose", [] { transposes(false); }},
                 {"pooled-transpose", [] { transposes(true); }},
                 {"repeated", repeated},
                 {"textures", textures},
                 {"pointers", pointers},
                 {"variables", variables},
                 {"function-table", function_table},
                 {"cooperative", cooperative},
                 {"cluster", cluster},
                 {"threads", threads},
                 {"stream-ordered", stream_ordered},
                 {"managed", managed},
                 {"after-reset", after_reset},
                 {"host-memory", host_memory},
                 {"host-memory-in-struct", host_memory_in_struct},
                 {"shared-with-process", shared_with_process},
                 {"graph", graph},
                 {"waiting", waiting},
                 {"huge-pool", huge_pool}};
    for (const auto &one : cases) {
        if (argc == 2 && strcmp(argv[1], one.name) == 0) {
            one.run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s CASE\n", argv[0]);
    return 2;
}
