// Heat on a small plate, with a launch for each of many sweeps. Fix: a CUDA graph.
#include "turns.cuh"

const int side = 128;

__global__ void sweep(const float *in, float *out) {
    int i = (blockIdx.x + 1) * side + threadIdx.x + 1;
    out[i] = (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 4;
}

int main(int argc, char **argv) {
    float *plates[2], *probe;
    for (float *&plate : plates) {
        cudaMalloc(&plate, side * side * sizeof(float));
        cudaMemset(plate, 0, side * side * sizeof(float));
    }
    cudaMallocHost(&probe, sizeof(float));
    cudaStream_t s;
    cudaStreamCreate(&s);

    auto sweeps = [&] {
        for (int i = 0; i < 400; i++) {
            float *from = plates[i % 2], *to = plates[1 - i % 2];
            sweep<<<side - 2, side - 2, 0, s>>>(from, to); // PLANTED launch-bound
        }
    };
    cudaGraphExec_t graph = nullptr;
    if (is_fixed(argc, argv)) {
        cudaGraph_t captured;
        cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
        sweeps();
        cudaStreamEndCapture(s, &captured);
        cudaGraphInstantiate(&graph, captured);
    }

    auto step = [&] {
        if (graph)
            cudaGraphLaunch(graph, s);
        else
            sweeps();
        cudaMemcpyAsync(probe, plates[0] + side + 1, sizeof(float), cudaMemcpyDefault, s);
        cudaStreamSynchronize(s);
    };
    take_turns(step, 60);
}
