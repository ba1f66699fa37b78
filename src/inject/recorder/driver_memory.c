// Memory that is given up is logged as the call begins, and new memory as it returns. Otherwise
// another thread could be handed an address, and log that, before the address's free was logged.
#include "inject/recorder/driver_memory.h"

#include "base/util.h"
#include "inject/recorder/memory_log.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/tensors.h"

// The calls of one role start with the same parameters.
enum call_role {
    ROLE_NONE,
    ROLE_ALLOCATE,
    ROLE_ALLOCATE_PITCHED,
    ROLE_ALLOCATE_FROM_POOL,
    ROLE_FREE,
    ROLE_CREATE,
    ROLE_RETAIN,
    ROLE_RELEASE,
    ROLE_MAP,
    ROLE_UNMAP,
};

static const uint8_t roles[] = {
    [CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2] = ROLE_ALLOCATE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged] = ROLE_ALLOCATE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2] = ROLE_ALLOCATE_PITCHED,
    [CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync] = ROLE_ALLOCATE_FROM_POOL,
    [CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz] = ROLE_ALLOCATE_FROM_POOL,
    [CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync] = ROLE_ALLOCATE_FROM_POOL,
    [CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz] = ROLE_ALLOCATE_FROM_POOL,
    [CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2] = ROLE_FREE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync] = ROLE_FREE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz] = ROLE_FREE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemCreate] = ROLE_CREATE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle] = ROLE_RETAIN,
    [CUPTI_DRIVER_TRACE_CBID_cuMemRelease] = ROLE_RELEASE,
    [CUPTI_DRIVER_TRACE_CBID_cuMemMap] = ROLE_MAP,
    [CUPTI_DRIVER_TRACE_CBID_cuMemUnmap] = ROLE_UNMAP,
};

bool driver_memory_follows(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        return id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING;
    return domain == CUPTI_CB_DOMAIN_DRIVER_API && id < COUNT_OF(roles) && roles[id] != ROLE_NONE;
}

void driver_memory_start(CUpti_SubscriberHandle subscriber) {
    CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
          CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    for (CUpti_CallbackId id = 0; id < COUNT_OF(roles); id++)
        if (roles[id] != ROLE_NONE)
            CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

static void log_record(struct memory_record record) {
    memory_log_add((struct memory_entry){.record = record});
}

static void log_request(struct memory_record record, bool succeeded) {
    if (!succeeded)
        record = (struct memory_record){
            .event = EVENT_OUT_OF_MEMORY, .bytes = record.bytes, .device = record.device};
    record.stack = stacks_current();
    log_record(record);
    tensors_note_driver_request();
}

static void note_allocation(enum call_role role, const CUpti_CallbackData *call, bool succeeded) {
    const cuMemAlloc_v2_params *plain = call->functionParams;
    const cuMemAllocPitch_v2_params *pitched = call->functionParams;
    uint32_t device = 0;
    CUPTI(cuptiGetDeviceId, call->context, &device);

    struct memory_record record = {.event = EVENT_ALLOCATE, .device = (uint8_t)device};
    if (role != ROLE_ALLOCATE_PITCHED)
        record.bytes = plain->bytesize;
    else
        record.bytes = (succeeded ? *pitched->pPitch : pitched->WidthInBytes) * pitched->Height;
    if (role != ROLE_ALLOCATE_FROM_POOL) // a pool's memory outlasts the context
        record.handle = (uint64_t)call->context;
    if (succeeded && record.bytes)
        record.address = *plain->dptr;
    if (record.bytes)
        log_request(record, succeeded);
}

static void note_creation(const cuMemCreate_params *create, bool succeeded) {
    if (create->prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return;

    struct memory_record record = {.event = EVENT_CREATE,
                                   .bytes = create->size,
                                   .handle = succeeded ? *create->handle : 0,
                                   .device = (uint8_t)create->prop->location.id};
    log_request(record, succeeded);
}

static void note_beginning(enum call_role role, const void *parameters) {
    const cuMemFree_v2_params *freed = parameters;
    const cuMemRelease_params *released = parameters;
    const cuMemUnmap_params *unmapped = parameters;
    if (role == ROLE_FREE && freed->dptr)
        log_record((struct memory_record){.event = EVENT_FREE, .address = freed->dptr});
    else if (role == ROLE_RELEASE)
        log_record((struct memory_record){.event = EVENT_RELEASE, .handle = released->handle});
    else if (role == ROLE_UNMAP)
        log_record((struct memory_record){
            .event = EVENT_UNMAP, .address = unmapped->ptr, .bytes = unmapped->size});
}

static void note_return(enum call_role role, const CUpti_CallbackData *call) {
    const CUresult *result = call->functionReturnValue;
    if (!result || (*result != CUDA_SUCCESS && *result != CUDA_ERROR_OUT_OF_MEMORY))
        return;

    bool succeeded = *result == CUDA_SUCCESS;
    const cuMemRetainAllocationHandle_params *retained = call->functionParams;
    const cuMemMap_params *map = call->functionParams;
    if (role == ROLE_ALLOCATE || role == ROLE_ALLOCATE_PITCHED || role == ROLE_ALLOCATE_FROM_POOL)
        note_allocation(role, call, succeeded);
    else if (role == ROLE_CREATE)
        note_creation(call->functionParams, succeeded);
    else if (role == ROLE_RETAIN && succeeded)
        log_record((struct memory_record){.event = EVENT_RETAIN, .handle = *retained->handle});
    else if (role == ROLE_MAP && succeeded)
        log_record((struct memory_record){
            .event = EVENT_MAP, .address = map->ptr, .bytes = map->size, .handle = map->handle});
}

void driver_memory_note(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    const CUpti_ResourceData *resource = data;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        log_record((struct memory_record){.event = EVENT_END_CONTEXT,
                                          .handle = (uint64_t)resource->context});
    else if (call->callbackSite == CUPTI_API_ENTER)
        note_beginning(roles[id], call->functionParams);
    else
        note_return(roles[id], call);
}
