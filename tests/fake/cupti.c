// As much of CUPTI's activity API as the recorder uses. With FAKE_SUBSCRIBED set, another profiler
// has come first. With FAKE_SLOW_ENABLE, switching kernels on takes 50 ms.
#include "fake_cupti.h"

#include "base/util.h"

#include <cupti.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_CallbackFunc callback;
static bool unfinished;
static _Atomic bool enabled[CUPTI_ACTIVITY_KIND_COUNT], calls_back;
static _Atomic bool wants[CUPTI_CB_DOMAIN_SIZE][CUPTI_DRIVER_TRACE_CBID_SIZE];
static uint8_t *buffer;
static size_t capacity, used;
static _Atomic size_t dropped;

static void hand_over(void) {
    if (buffer)
        complete(NULL, 0, buffer, capacity, used);
    buffer = NULL;
    used = 0;
    unfinished = false;
}

static void add(CUpti_ActivityKernel9 record) {
    if (!enabled[record.kind])
        return;
    if (used + sizeof record > capacity)
        hand_over();
    if (!buffer)
        request(&buffer, &capacity, &(size_t){0});
    memcpy(buffer + used, &record, sizeof record);
    used += sizeof record;
}

// CUPTI's names last as long as the process, and a Python script's do not.
static const char *lasting(const char *name) {
    static void *names;
    const char **found = tfind(name, &names, compare_texts);
    return found ? *found : *(const char **)tsearch(strdup(name), &names, compare_texts);
}

static uint32_t correlation;

static void launch(const char *name, int64_t shift_ns, int64_t duration_ns, uint64_t node) {
    CUpti_CallbackData call = {.functionReturnValue = &(int){0}, .correlationId = ++correlation};
    for (; calls_back && call.callbackSite <= CUPTI_API_EXIT; call.callbackSite++)
        callback(NULL, CUPTI_CB_DOMAIN_RUNTIME_API, 1, &call);

    uint64_t start = duration_ns ? now_ns() + shift_ns : 0;
    pthread_mutex_lock(&mutex);
    add((CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                .start = start,
                                .end = start + duration_ns,
                                .name = lasting(name),
                                .correlationId = correlation,
                                .graphNodeId = node});
    if (!duration_ns)
        unfinished = true;
    pthread_mutex_unlock(&mutex);
}

void fake_launch(const char *name, int64_t shift_ns, int64_t duration_ns) {
    launch(name, shift_ns, duration_ns, 0);
}

void fake_launch_node(const char *name, uint64_t node) {
    launch(name, 1, 1, node);
}

// In a whole launch, the real nodes write their times over those of the last launch by node.
static void spoil(uint32_t launch) {
    CUpti_ActivityKernel9 *records = (CUpti_ActivityKernel9 *)buffer;
    for (size_t i = 0; i < used / sizeof *records; i++)
        if (records[i].graphId && records[i].correlationId == launch)
            records[i].end = now_ns();
}

// The caller holds the mutex.
static void record_graph(uint32_t graph, int nodes) {
    enum { NODE_NS = 1000, GAP_NS = 100, RECORDING_NS = 900 };
    uint64_t start = now_ns();
    CUpti_ActivityGraphTrace whole = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                                      .start = nodes ? start : 0,
                                      .correlationId = correlation,
                                      .graphId = graph};
    CUpti_ActivityKernel9 record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .correlationId = correlation,
                                    .graphId = graph};

    for (int node = 1; node <= nodes; node++) {
        record.name = node == 1 ? "first" : "later";
        record.graphNodeId = (uint64_t)node;
        record.start = start;
        record.end = whole.end = start + (uint64_t)node * NODE_NS;
        start = record.end + GAP_NS + (enabled[whole.kind] ? 0 : RECORDING_NS);
        if (!enabled[whole.kind])
            add(record);
    }

    static uint32_t last_by_node[UINT8_MAX + 1];
    if (enabled[whole.kind])
        spoil(last_by_node[(uint8_t)graph]);
    else
        last_by_node[(uint8_t)graph] = correlation;

    record = (CUpti_ActivityKernel9){0};
    memcpy(&record, &whole, sizeof whole);
    add(record);
    while ((uint64_t)now_ns() < start)
        continue;
}

static void call_back_twice(CUpti_CallbackId id, const void *parameters, uint32_t graph,
                            int nodes) {
    CUpti_CallbackData call = {.functionParams = parameters,
                               .functionReturnValue = &(CUresult){CUDA_SUCCESS},
                               .correlationId = ++correlation};
    fake_call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);

    // The real one crashes on a graph that was instantiated while whole graphs were not recorded.
    static bool can_be_whole[UINT8_MAX + 1];
    pthread_mutex_lock(&mutex);
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags)
        can_be_whole[(uint8_t)graph] = enabled[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
    else if (enabled[CUPTI_ACTIVITY_KIND_GRAPH_TRACE] && !can_be_whole[(uint8_t)graph])
        abort();
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch)
        record_graph(graph, nodes);
    pthread_mutex_unlock(&mutex);

    call.callbackSite = CUPTI_API_EXIT;
    fake_call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

void fake_instantiate_graph(uint32_t graph) {
    CUgraphExec made = (CUgraphExec)(uintptr_t)graph;
    call_back_twice(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
                    &(cuGraphInstantiateWithFlags_params){.phGraphExec = &made}, graph, 0);
}

void fake_launch_graph(uint32_t graph, int nodes) {
    cuGraphLaunch_params parameters = {.hGraph = (CUgraphExec)(uintptr_t)graph};
    call_back_twice(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters, graph, nodes);
}

void fake_change_graph(uint32_t graph) {
    cuGraphExecUpdate_v2_params parameters = {.hGraphExec = (CUgraphExec)(uintptr_t)graph};
    call_back_twice(CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, &parameters, graph, 0);
}

void fake_make_condition(void) {
    CUpti_GraphData graph = {.nodeType = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    fake_call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                   &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

void fake_make_node(uint64_t node, uint64_t original) {
    CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    CUpti_ResourceData resource = {.resourceDescriptor = &graph};
    fake_call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPH_CREATED, &resource);
    fake_call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &resource);
    if (original)
        fake_call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &resource);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    *id = (uint64_t)node;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphExecId(CUgraphExec graph, uint32_t *id) {
    *id = (uint32_t)(uintptr_t)graph;
    return CUPTI_SUCCESS;
}

void fake_device_launch(const char *name) {
    uint64_t start = now_ns();
    CUpti_ActivityCdpKernel child = {
        .kind = CUPTI_ACTIVITY_KIND_CDP_KERNEL, .start = start, .end = start + 1, .name = name};
    CUpti_ActivityKernel9 record = {0}; // every record here has this size
    memcpy(&record, &child, sizeof child);

    pthread_mutex_lock(&mutex);
    enabled[child.kind] = enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    add(record);
    pthread_mutex_unlock(&mutex);
}

void fake_load_module(const char *path) {
    static char cubin[8 * MIB];
    AUTO_CLOSE FILE *in = fopen(path, "r");
    CUpti_ModuleResourceData module = {.pCubin = cubin,
                                       .cubinSize = fread(cubin, 1, sizeof cubin, in)};
    fake_call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                   &(CUpti_ResourceData){.resourceDescriptor = &module});
}

void fake_profiler(bool start) {
    CUpti_CallbackId id =
        start ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop;
    fake_call_back(CUPTI_CB_DOMAIN_DRIVER_API, id,
                   &(CUpti_CallbackData){.callbackSite = CUPTI_API_EXIT});
}

void fake_call_back(int domain, uint32_t id, const void *data) {
    if (wants[domain][id])
        callback(NULL, domain, id, data);
}

void fake_block_flushes(void) {
    pthread_mutex_lock(&mutex);
}

void fake_drop(int records) {
    dropped += (size_t)records;
}

CUptiResult cuptiActivityFlushAll(uint32_t forced) {
    pthread_mutex_lock(&mutex);
    if (forced || !unfinished)
        hand_over();
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel9) : records;
    *record = (CUpti_Activity *)next;
    if (next + sizeof(CUpti_ActivityKernel9) > records + bytes || !(*record)->kind)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && getenv("FAKE_SLOW_ENABLE"))
        sleep_ns(50 * MILLISECOND_NS);
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc call, void *data) {
    if (getenv("FAKE_SUBSCRIBED"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = call;
    *handle = (CUpti_SubscriberHandle)&callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    memset(wants, 0, sizeof wants);
    calls_back = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    wants[domain][id] = on;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        calls_back = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id <= CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) {
        *name = id == CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2 ? "cuMemAlloc_v2" : "_private";
        if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch)
            *name = "cuGraphLaunch";
        return CUPTI_SUCCESS;
    }

    *name = "cudaLaunchKernel_v7000";
    return id == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = 130000;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    return CUPTI_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
