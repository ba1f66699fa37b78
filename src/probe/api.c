// The host's time in the common runtime calls, the first time and from then on. The runtime is
// linked statically, as nvcc links it into a program; like gpulap, it loads the driver when needed.
#include "probe/probe.h"

#include <cuda_runtime_api.h>

enum { ALLOCATION_BYTES = 4 << 20 };

// What the calls make and use. Those that make something are paired with those that destroy it.
struct objects {
    int device, number;
    float milliseconds;
    size_t bytes[2];
    cudaEvent_t event, made_event;
    cudaStream_t made_stream;
    void *memory;
    const struct call *call;
    bool exists;
};

static int runtime_check(cudaError_t error, const char *call) {
    return error ? fail(STATUS_SUBJECT, "%s: %s", call, cudaGetErrorString(error)) : STATUS_OK;
}

// NAME(...) as a timing_work named call_NAME.
#define DEFINE_CALL(name, ...)                                                                     \
    static int call_##name(CUstream stream __attribute__((unused)), void *argument) {              \
        struct objects *o __attribute__((unused)) = argument;                                      \
        return runtime_check(name(__VA_ARGS__), #name);                                            \
    }

DEFINE_CALL(cudaSetDevice, o->device)
DEFINE_CALL(cudaGetDevice, &o->number)
DEFINE_CALL(cudaGetLastError)
DEFINE_CALL(cudaDeviceGetAttribute, &o->number, cudaDevAttrMultiProcessorCount, o->device)
DEFINE_CALL(cudaMemGetInfo, &o->bytes[0], &o->bytes[1])
DEFINE_CALL(cudaEventCreate, &o->made_event)
DEFINE_CALL(cudaEventDestroy, o->made_event)
DEFINE_CALL(cudaEventRecord, o->event, stream)
DEFINE_CALL(cudaEventSynchronize, o->event)
DEFINE_CALL(cudaEventQuery, o->event)
DEFINE_CALL(cudaEventElapsedTime, &o->milliseconds, o->event, o->event)
DEFINE_CALL(cudaStreamCreate, &o->made_stream)
DEFINE_CALL(cudaStreamDestroy, o->made_stream)
DEFINE_CALL(cudaMalloc, &o->memory, ALLOCATION_BYTES)
DEFINE_CALL(cudaFree, o->memory)
DEFINE_CALL(cudaMallocAsync, &o->memory, ALLOCATION_BYTES, stream)
DEFINE_CALL(cudaFreeAsync, o->memory, stream)
DEFINE_CALL(cudaMallocHost, &o->memory, ALLOCATION_BYTES)
DEFINE_CALL(cudaFreeHost, o->memory)
DEFINE_CALL(cudaStreamSynchronize, stream)
DEFINE_CALL(cudaDeviceSynchronize)

#define CALL(name) #name, call_##name

static const struct call {
    const char *name;
    timing_work *run;
    const char *note;
    const char *undo_name;
    timing_work *undo;
    timing_work *before; // untimed
} calls[] = {
    {CALL(cudaSetDevice), "to the device that is current"},
    {CALL(cudaGetDevice)},
    {CALL(cudaGetLastError)},
    {CALL(cudaDeviceGetAttribute)},
    {CALL(cudaMemGetInfo)},
    {CALL(cudaEventCreate), NULL, CALL(cudaEventDestroy)},
    {CALL(cudaEventRecord), .before = probe_wait},
    {CALL(cudaEventSynchronize), "on an event that has passed"},
    {CALL(cudaEventQuery)},
    {CALL(cudaEventElapsedTime)},
    {CALL(cudaStreamCreate), NULL, CALL(cudaStreamDestroy)},
    {CALL(cudaMalloc), "4 MiB", CALL(cudaFree)},
    {CALL(cudaMallocAsync), "4 MiB", CALL(cudaFreeAsync)},
    {CALL(cudaMallocHost), "4 MiB", CALL(cudaFreeHost)},
    {CALL(cudaStreamSynchronize), "with nothing to wait for"},
    {CALL(cudaDeviceSynchronize), "with nothing to wait for"},
};

static int make(CUstream stream, void *argument) {
    struct objects *objects = argument;
    TRY(objects->call->run(stream, objects));
    objects->exists = true;
    return STATUS_OK;
}

static int destroy(CUstream stream, void *argument) {
    struct objects *objects = argument;
    bool existed = objects->exists;
    objects->exists = false;
    return existed ? objects->call->undo(stream, objects) : STATUS_OK;
}

static int add_call(struct prober *prober, const char *name, const char *note, double first_ns,
                    struct timing_case steady) {
    struct timing timing;
    if (probe_time_host(prober, steady, &timing))
        return probe_add_missing(prober, name, "ns");
    TRY(probe_add(prober, (struct figure){name, "ns", per_item(&timing, 1), .note = note}));
    char first[64];
    snprintf(first, sizeof first, "%s, first call", name);
    return probe_add(prober, (struct figure){first, "ns", once(first_ns)});
}

static int time_once(timing_work *work, CUstream stream, struct objects *objects, double *ns) {
    int64_t begin_ns = now_ns();
    int status = work(stream, objects);
    *ns = (double)(now_ns() - begin_ns);
    return status;
}

static int measure_call(struct prober *prober, struct objects *objects) {
    const struct call *call = objects->call;
    double first_ns, first_undo_ns;
    TRY(probe_wait(prober->stream, NULL));
    if (time_once(call->run, prober->stream, objects, &first_ns))
        return probe_add_missing(prober, call->name, "ns");
    if (!call->undo)
        return add_call(prober, call->name, call->note, first_ns,
                        (struct timing_case){call->run, call->before, objects});
    TRY(time_once(call->undo, prober->stream, objects, &first_undo_ns));
    TRY(add_call(prober, call->name, call->note, first_ns,
                 (struct timing_case){make, destroy, objects}));
    TRY(destroy(prober->stream, objects));
    return add_call(prober, call->undo_name, NULL, first_undo_ns,
                    (struct timing_case){destroy, make, objects});
}

int probe_api(struct prober *prober) {
    TRY(probe_add(prober, (struct figure){"cuInit", "ns", once(prober->init_ns),
                                          .note = "with loading the driver"}));
    TRY(probe_add(prober, (struct figure){"context creation", "ns", once(prober->context_ns)}));
    struct objects objects = {prober->device};
    TRY_CU(cuEventCreate, &objects.event, CU_EVENT_DEFAULT);
    int status = STATUS_OK;
    for (objects.call = calls; !status && objects.call < calls + COUNT_OF(calls); objects.call++)
        status = measure_call(prober, &objects);
    CU(cuEventDestroy, objects.event);
    return status;
}
