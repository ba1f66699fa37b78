#include "measure/sampler.h"

#include "base/text.h"
#include "base/util.h"
#include "gpu/attributes.h"
#include "measure/statistics.h"

#include <math.h>

extern const unsigned char engine_kernels_fatbin[];

enum { CHAIN_RUNS = 3, FLUSH_THREADS = 512, FLUSH_LOAD_BYTES = 16 };

// The host spins for this long, and then sleeps between polls of the GPU.
static const int64_t SPIN_NS = 2 * MILLISECOND_NS;

static int add_chain(CUgraph graph, CUfunction kernel, int length) {
    CUDA_KERNEL_NODE_PARAMS launch = {.func = kernel,
                                      .gridDimX = 1,
                                      .gridDimY = 1,
                                      .gridDimZ = 1,
                                      .blockDimX = 1,
                                      .blockDimY = 1,
                                      .blockDimZ = 1};
    CUgraphNode previous = NULL;
    for (int i = 0; i < length; i++) {
        CUgraphNode node;
        TRY_CU(cuGraphAddKernelNode, &node, graph, i ? &previous : NULL, i ? 1 : 0, &launch);
        previous = node;
    }
    return STATUS_OK;
}

int sampler_create_chain(const struct sampler *sampler, int length, CUgraphExec *chain) {
    CUgraph graph;
    TRY_CU(cuGraphCreate, &graph, 0);

    int status = add_chain(graph, sampler->empty, length);
    if (!status)
        status = CHECK_CU(cuGraphInstantiateWithFlags, chain, graph, 0);
    CU(cuGraphDestroy, graph);
    return status;
}

int sampler_create(struct sampler *sampler) {
    // The gate's own launch would then wait for the gate.
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (blocking && strtol(blocking, NULL, 10))
        return fail(STATUS_INPUT, "CUDA_LAUNCH_BLOCKING makes the host wait for each launch, which "
                                  "would be in every time; unset it");

    TRY_CU(cuCtxGetCurrent, &sampler->context);
    TRY_CU(cuCtxGetDevice, &sampler->device);
    sampler->timer = timer_of(sampler->device);
    sampler->full_clock_khz = device_attribute(sampler->device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    sampler->can_overlap =
        device_attribute(sampler->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;

    TRY_CU(cuModuleLoadData, &sampler->module, engine_kernels_fatbin);
    TRY_CU(cuModuleGetFunction, &sampler->empty, sampler->module, "gpulap_empty");
    TRY_CU(cuModuleGetFunction, &sampler->flush, sampler->module, "gpulap_flush");
    TRY_CU(cuModuleGetFunction, &sampler->count_cycles, sampler->module, "gpulap_count_cycles");
    TRY_CU(cuModuleGetFunction, &sampler->spin, sampler->module, "gpulap_spin");

    TRY(gate_create(&sampler->gate, sampler->module));
    sampler->gate.signals->clock_khz = sampler->full_clock_khz;
    TRY_CU(cuEventCreate, &sampler->joined, CU_EVENT_DISABLE_TIMING);
    TRY_CU(cuEventCreate, &sampler->start, CU_EVENT_DEFAULT);
    TRY_CU(cuEventCreate, &sampler->end, CU_EVENT_DEFAULT);
    return sampler_create_chain(sampler, EMPTY_CHAIN_LENGTH, &sampler->chain);
}

void sampler_destroy(struct sampler *sampler) {
    if (sampler->stuck) // freeing would wait for that work
        return;

    if (sampler->chain)
        CU(cuGraphExecDestroy, sampler->chain);
    if (sampler->start)
        CU(cuEventDestroy, sampler->start);
    if (sampler->end)
        CU(cuEventDestroy, sampler->end);
    if (sampler->joined)
        CU(cuEventDestroy, sampler->joined);
    if (sampler->flush_lines)
        CU(cuMemFree, sampler->flush_lines);
    gate_destroy(&sampler->gate);
    if (sampler->module)
        CU(cuModuleUnload, sampler->module);
}

int sampler_prepare_flush(struct sampler *sampler) {
    if (sampler->flush_lines)
        return STATUS_OK;

    int l2_bytes;
    TRY_CU(cuDeviceGetAttribute, &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, sampler->device);
    size_t block_bytes = FLUSH_THREADS * FLUSH_LOAD_BYTES;
    sampler->flush_blocks = 2 * (size_t)l2_bytes / block_bytes + 1;
    size_t bytes = sampler->flush_blocks * block_bytes;

    CUresult result = CU(cuMemAlloc, &sampler->flush_lines, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(STATUS_INPUT,
                    "the GPU lacks the %s of free memory that flushing its cache takes; free some, "
                    "or time with a hot cache",
                    format_bytes((double)bytes).text);
    return driver_check(result, "cuMemAlloc");
}

int sampler_launch_empty(CUstream stream, void *argument) {
    const struct sampler *sampler = argument;
    return CHECK_CU(cuLaunchKernel, sampler->empty, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

int sampler_flush(struct sampler *sampler, CUstream stream) {
    // No reading evicts lines that were loaded to persist, or to be evicted last. This makes them
    // ordinary lines and leaves the program's settings alone. GPUs without such lines refuse it.
    CU(cuCtxResetPersistingL2Cache);

    void *arguments[] = {&sampler->flush_lines, &(CUdeviceptr){0}};
    return CHECK_CU(cuLaunchKernel, sampler->flush, sampler->flush_blocks, 1, 1, FLUSH_THREADS, 1,
                    1, 0, stream, arguments, NULL);
}

static int launch_spin(const struct sampler *sampler, CUstream stream, double ns, bool overlaps) {
    uint32_t cycles = (uint32_t)(ns * sampler->gate.signals->clock_khz / MILLISECOND_NS);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {.gridDimX = 1,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = 1,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .hStream = stream,
                             .attrs = &overlap,
                             .numAttrs = overlaps};
    return CHECK_CU(cuLaunchKernelEx, &config, sampler->spin, (void *[]){&cycles}, NULL);
}

int sampler_spin(const struct sampler *sampler, CUstream stream, double ns) {
    return launch_spin(sampler, stream, ns, false);
}

// Makes the stream wait for all that the context's streams have queued.
static int join_streams(const struct sampler *sampler, CUstream stream) {
    TRY_CU(cuCtxRecordEvent, sampler->context, sampler->joined);
    return CHECK_CU(cuStreamWaitEvent, stream, sampler->joined, 0);
}

bool sampler_can_join_streams(struct sampler *sampler) {
    CUresult result = CU(cuCtxRecordEvent, sampler->context, sampler->joined);
    if (result != CUDA_SUCCESS)
        return false;

    for (int64_t begin_ns = now_ns(); now_ns() - begin_ns < SECOND_NS;) {
        result = CU(cuEventQuery, sampler->joined);
        if (result != CUDA_ERROR_NOT_READY)
            break;
        if (now_ns() - begin_ns > SPIN_NS)
            sleep_ns(MILLISECOND_NS);
    }
    return result == CUDA_SUCCESS;
}

static int queue_start(struct sampler *sampler, const struct timing_case *work,
                       const struct sample_plan *plan) {
    if (work->restore)
        TRY(work->restore(plan->stream, work->argument));
    if (plan->all_streams)
        TRY(join_streams(sampler, plan->stream));
    if (plan->flush)
        TRY(sampler_flush(sampler, plan->stream));
    if (plan->gate_ns)
        TRY(gate_close(&sampler->gate, plan->stream, plan->gate_ns));

    if (plan->shifted)
        TRY_CU(cuEventRecord, sampler->end, plan->stream);
    TRY_CU(cuEventRecord, sampler->start, plan->stream);
    if (plan->all_streams)
        TRY_CU(cuCtxWaitEvent, sampler->context, sampler->start);
    return STATUS_OK;
}

// Leaves in `result->ns` the negative of the time that gpulap's own kernels add.
static int queue_sample(struct sampler *sampler, const struct timing_case *work,
                        const struct sample_plan *plan, struct sample_result *result) {
    TRY(queue_start(sampler, work, plan));

    struct relay relay = {.job = plan->relay,
                          .gate = &sampler->gate,
                          .stream = plan->stream,
                          .empty = sampler->empty,
                          .gate_ns = plan->gate_ns};
    TRY(relay_start(&relay));
    int64_t begin_ns = now_ns();
    int status = work->launch(plan->stream, work->argument);
    result->host_ns = now_ns() - begin_ns;
    relay_stop(&relay);
    TRY(status);
    result->queue_was_full = relay.queue_was_full;
    result->ns = -relay.relays * sampler->relay_ns;

    if (plan->all_streams)
        TRY(join_streams(sampler, plan->stream));
    if (plan->pad_ns)
        TRY(launch_spin(sampler, plan->stream, plan->pad_ns, sampler->can_overlap));
    result->ns -= plan->pad_ns;
    return CHECK_CU(cuEventRecord, sampler->end, plan->stream);
}

// The gate opens only once the GPU waits there, so that every sample starts from the same state.
static CUresult await_end(struct sampler *sampler, const struct sample_plan *plan) {
    bool closed = plan->gate_ns != 0;
    for (int64_t begin_ns = now_ns();;) {
        int64_t waited_ns = now_ns() - begin_ns;
        if (closed && gate_reached(&sampler->gate)) {
            gate_open(&sampler->gate);
            closed = false;
        }

        CUresult result = CU(cuEventQuery, sampler->end);
        if (result != CUDA_ERROR_NOT_READY || (plan->limit_ns && waited_ns > plan->limit_ns))
            return result;
        if (waited_ns > SPIN_NS)
            sleep_ns(MIN(waited_ns / 32, MILLISECOND_NS));
    }
}

int sampler_take(struct sampler *sampler, const struct timing_case *work,
                 const struct sample_plan *plan, struct sample_result *result) {
    *result = (struct sample_result){0};
    uint32_t expired_before = gate_last_expired(&sampler->gate);
    uint64_t relayed_before_ns = sampler->gate.signals->relayed_ns;
    int status = queue_sample(sampler, work, plan, result);

    // What was queued before a failure must end too, before another case gets the blame for it.
    CUresult ended = CUDA_SUCCESS;
    if (status)
        ended = CU(cuEventRecord, sampler->end, plan->stream);
    if (ended == CUDA_SUCCESS)
        ended = await_end(sampler, plan);
    gate_open(&sampler->gate);

    if (ended == CUDA_ERROR_NOT_READY) {
        sampler->stuck = true;
        result->failure = TIMING_TIMED_OUT;
        return fail(STATUS_SUBJECT, "still running after %s",
                    format_ns((double)plan->limit_ns).text);
    }

    float milliseconds = 0;
    if (ended == CUDA_SUCCESS && !status)
        ended = CU(cuEventElapsedTime, &milliseconds, sampler->start, sampler->end);
    if (ended != CUDA_SUCCESS) {
        result->failure = TIMING_FAULTED;
        return fail(STATUS_SUBJECT, "%s (%s)", driver_error_text(ended), driver_error_name(ended));
    }

    result->failure = status ? TIMING_REFUSED : TIMING_NONE;
    result->ns += round((double)milliseconds * MILLISECOND_NS) -
                  (double)(sampler->gate.signals->relayed_ns - relayed_before_ns);
    result->gate_expired = gate_last_expired(&sampler->gate) != expired_before;
    return status;
}

struct relay_row {
    struct gate *gate;
    int count;
};

// A relay that waits has the next launch ready behind it, as these have.
static int launch_relays(CUstream stream, void *argument) {
    const struct relay_row *row = argument;
    for (int i = 0; i < row->count; i++)
        TRY(gate_queue_open_relay(row->gate, stream));
    return STATUS_OK;
}

int sampler_prepare_relays(struct sampler *sampler, CUstream stream) {
    enum { MORE_RELAYS = 64 };
    if (sampler->relay_ns)
        return STATUS_OK;

    struct relay_row row = {.gate = &sampler->gate, .count = 1};
    struct timing_case relays = {.launch = launch_relays, .argument = &row};
    struct sample_plan plan = {.stream = stream, .gate_ns = 100 * MILLISECOND_NS};
    struct sample_result one, many;
    TRY(sampler_take(sampler, &relays, &plan, &one));
    row.count += MORE_RELAYS;
    TRY(sampler_take(sampler, &relays, &plan, &many));
    sampler->relay_ns = fmax((many.ns - one.ns) / MORE_RELAYS, 1);
    return STATUS_OK;
}

static int launch_chain(CUstream stream, void *chain) {
    return CHECK_CU(cuGraphLaunch, chain, stream);
}

int sampler_time_empty(struct sampler *sampler, CUstream stream, double *ns) {
    struct timing_case chain = {.launch = launch_chain, .argument = sampler->chain};
    struct sample_plan plan = {.stream = stream};
    struct sample_result result;

    // The first launch uploads the graph, which a gate would block.
    TRY(sampler_take(sampler, &chain, &plan, &result));

    plan.gate_ns = 100 * MILLISECOND_NS;
    double runs[CHAIN_RUNS];
    for (int i = 0; i < CHAIN_RUNS; i++) {
        TRY(sampler_take(sampler, &chain, &plan, &result));
        runs[i] = result.ns / EMPTY_CHAIN_LENGTH;
    }

    statistics_sort(runs, CHAIN_RUNS);
    *ns = runs[0]; // another process on the GPU can only add to it
    return STATUS_OK;
}
