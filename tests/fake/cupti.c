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

static void launch(const char *name, int64_t shift_ns, int64_t duration_ns, uint64_t node) {
    static uint32_t correlation;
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

void fake_make_node(uint64_t node, uint64_t original) {
    CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    CUpti_ResourceData resource = {.resourceDescriptor = &graph};
    callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &resource);
    if (original)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &resource);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    *id = (uint64_t)node;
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
    callback = call;
    return getenv("FAKE_SUBSCRIBED") ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                     : CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    wants[domain][id] = on;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        calls_back = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id <= CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2) {
        *name = id == CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2 ? "cuMemAlloc_v2" : "_private";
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
