// Launches, streams and events. Work runs as soon as it is queued, and moves a clock that nothing
// else moves.
#include "sim/sim.h"

#include "measure/gate_signals.h"

#include <cupti.h>

#include <unistd.h>

#include <algorithm>
#include <cstring>

CUresult sim::fault;

namespace {

constexpr unsigned QUEUE_ENTRIES = 1000;
uint64_t clock_ns = 1;

// The last gate, and what has been queued behind it.
struct {
    volatile gate_signals *signals;
    uint32_t ticket;
    uint64_t limit_ns;
    unsigned queued;
} gate;

bool gate_is_closed() {
    return gate.signals && sim::is_mapped((uint64_t)gate.signals, 1) &&
           gate.signals->opened != gate.ticket;
}

void outwait_gate() {
    usleep(gate.limit_ns / 1000);
    gate.signals->expired = gate.ticket;
    gate.signals = nullptr;
}

// A call blocks when the queue is full, until the gate gives up.
void take_queue_entry() {
    if (gate_is_closed() && ++gate.queued > QUEUE_ENTRIES)
        outwait_gate();
}

void note_gate(const sim::Launch &launch) {
    const auto &places = launch.kernel->parameters;
    memcpy(&gate.signals, &launch.arguments[places[0].first], sizeof gate.signals);
    memcpy(&gate.ticket, &launch.arguments[places[1].first], sizeof gate.ticket);
    memcpy(&gate.limit_ns, &launch.arguments[places[2].first], sizeof gate.limit_ns);
    gate.queued = 0;
}

// Accesses are shared among at most 2,048 threads. Each block costs a little, and so does each
// thread of a block, so that for 4,096 threads the best block has 256.
uint64_t duration_ns(const sim::Launch &launch, uint64_t accesses) {
    uint64_t blocks = (uint64_t)launch.grid[0] * launch.grid[1] * launch.grid[2];
    uint64_t threads = launch.block[0] * launch.block[1] * launch.block[2];
    if (launch.kernel->name == "gpulap_spin") // a cycle takes a nanosecond
        return 1000 + *(const uint32_t *)launch.arguments.data();
    if (!launch.kernel->is_users)
        return 1000 + blocks;
    return 1000 + 2000 * accesses / std::min<uint64_t>(blocks * threads, 2048) + 400 * blocks +
           25 * threads;
}

void run_launch(const sim::Launch &launch) {
    uint64_t accesses, start_ns = clock_ns;
    if (!sim::run_threads(launch, sim::patches_of(launch.kernel->module), &accesses))
        sim::fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    clock_ns += duration_ns(launch, accesses);
    sim::tell_kernel_ran(launch, start_ns, clock_ns);
    if (launch.kernel->name == "gpulap_gate")
        note_gate(launch);
}

CUresult launch_kernel(CUfunction function, const unsigned sides[6], unsigned shared_bytes,
                       CUstream stream, void **arguments) {
    sim::Node node = {CU_GRAPH_NODE_TYPE_KERNEL};
    CUresult result = sim::make_launch(function, sides, shared_bytes, arguments, &node.launch);
    return result ? result : sim::submit(stream, node);
}

} // namespace

CUresult sim::make_launch(CUfunction function, const unsigned sides[6], unsigned shared_bytes,
                          void **arguments, Launch *launch) {
    Kernel *kernel = (Kernel *)function;
    *launch = {
        kernel, {sides[0], sides[1], sides[2]}, {sides[3], sides[4], sides[5]}, shared_bytes};
    if (sides[3] * sides[4] * sides[5] > 1024 || shared_bytes > (unsigned)kernel->max_dynamic_bytes)
        return CUDA_ERROR_INVALID_VALUE;

    for (auto [offset, bytes] : kernel->parameters) {
        launch->arguments.resize(offset + bytes);
        memcpy(&launch->arguments[offset], *arguments++, bytes);
    }
    return CUDA_SUCCESS;
}

CUresult sim::run_node(const Node &node, CUstream stream) {
    if (fault)
        return fault;
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) {
        run_launch(node.launch);
    } else if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        memmove((void *)node.copy.dstDevice, (void *)node.copy.srcDevice, node.copy.WidthInBytes);
        clock_ns += 1000 + node.copy.WidthInBytes / 100;
    } else if (node.type == CU_GRAPH_NODE_TYPE_MEMSET) {
        memset((void *)node.fill.dst, (int)node.fill.value, node.fill.width);
    }
    return CUDA_SUCCESS;
}

CUresult sim::submit(CUstream stream, Node node) {
    if (record_in_graph(stream, node))
        return CUDA_SUCCESS;
    take_queue_entry();
    return run_node(node, stream);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    const unsigned sides[] = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
    // SIM_HIDDEN_GRID stands for launches that the GPU makes by itself, with no call to see.
    if (const char *hidden = getenv("SIM_HIDDEN_GRID"); hidden && grid_x == (unsigned)atoi(hidden))
        return launch_kernel(function, sides, shared_bytes, stream, arguments);

    cuLaunchKernel_params call = {function, grid_x,       grid_y, grid_z,    block_x, block_y,
                                  block_z,  shared_bytes, stream, arguments, extra};
    return sim::traced(
        "cuLaunchKernel", CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &call,
        [&] { return launch_kernel(function, sides, shared_bytes, stream, arguments); },
        ((sim::Kernel *)function)->name.c_str());
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    const unsigned sides[] = {config->gridDimX,  config->gridDimY,  config->gridDimZ,
                              config->blockDimX, config->blockDimY, config->blockDimZ};
    cuLaunchKernelEx_params call = {config, function, arguments, extra};
    return sim::traced(
        "cuLaunchKernelEx", CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &call,
        [&] {
            return launch_kernel(function, sides, config->sharedMemBytes, config->hStream,
                                 arguments);
        },
        ((sim::Kernel *)function)->name.c_str());
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    take_queue_entry();
    *(uint64_t *)event = clock_ns;
    return sim::fault;
}

CUresult cuStreamSynchronize(CUstream) {
    if (gate_is_closed())
        outwait_gate();
    return sim::fault;
}

// gpulap asks for this one by its oldest name.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    *milliseconds = float(*(uint64_t *)end - *(uint64_t *)start) / 1e6F;
    return sim::fault;
}

// clang-format off
CUresult cuEventCreate(CUevent *event, unsigned) { *event = (CUevent) new uint64_t; return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent event) { delete (uint64_t *)event; return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent) { return sim::fault; }
CUresult cuStreamCreate(CUstream *stream, unsigned) { static uintptr_t last = 16; *stream = (CUstream)++last; return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
// clang-format on
