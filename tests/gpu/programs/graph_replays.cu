// Replays two graphs 100 times each, from a thread each, and then changes one. In all, `first` runs
// 1,090 times and `second` 500 times.
#include "../../../examples/example.h"

#include <thread>

__global__ void first(int *count) {
    atomicAdd(count, 1);
}

__global__ void second(int *count) {
    atomicAdd(count, 1);
}

static void replay(void (*kernel)(int *), int nodes, int *count, bool changes) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < nodes; i++)
        kernel<<<1, 1, 0, stream>>>(count);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph));

    for (int i = 0; i < 100; i++)
        CHECK(cudaGraphLaunch(runnable, stream));
    if (changes) {
        cudaGraphNode_t node;
        size_t one = 1;
        CHECK(cudaGraphGetRootNodes(graph, &node, &one));
        CHECK(cudaGraphNodeSetEnabled(runnable, node, 0));
        for (int i = 0; i < 10; i++)
            CHECK(cudaGraphLaunch(runnable, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(runnable));
}

int main() {
    int *count, total;
    CHECK(cudaMalloc(&count, sizeof *count));
    CHECK(cudaMemset(count, 0, sizeof *count));
    CHECK(cudaDeviceSynchronize());

    std::thread other(replay, second, 5, count, false);
    replay(first, 10, count, true);
    other.join();
    CHECK(cudaMemcpy(&total, count, sizeof total, cudaMemcpyDeviceToHost));
    return total != 1590;
}
