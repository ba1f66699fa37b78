#include "inject/recorder/recorder.h"

#include "base/util.h"
#include "gpu/cupti_loader.h"
#include "inject/recorder/buffers.h"
#include "inject/recorder/calls.h"
#include "inject/recorder/device_launches.h"
#include "inject/recorder/driver_memory.h"
#include "inject/recorder/exit_hooks.h"
#include "inject/recorder/flusher.h"
#include "inject/recorder/graph_launches.h"
#include "inject/recorder/graph_nodes.h"
#include "inject/recorder/memory_log.h"
#include "inject/recorder/operators.h"
#include "inject/recorder/sampler.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/tensors.h"
#include "inject/recorder/window.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <errno.h>

static bool records_calls, records_getters, records_stacks;
static _Atomic bool claimed, calls_are_on;
static _Atomic bool makes_graphs; // so a capture may need its operators outside the window too
static CUpti_SubscriberHandle subscriber;

static void switch_kind(CUpti_ActivityKind kind, bool on) {
    if (!on)
        CUPTI(cuptiActivityDisable, kind);
    else if (CHECK_CUPTI(cuptiActivityEnable, kind))
        writer_note("problem", "CUPTI would not record: %s", failure_message());
}

static void switch_work(bool on) {
    switch_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, on);
    switch_kind(CUPTI_ACTIVITY_KIND_MEMCPY, on);
    switch_kind(CUPTI_ACTIVITY_KIND_MEMCPY2, on);
    switch_kind(CUPTI_ACTIVITY_KIND_MEMSET, on);
}

void recorder_switch(bool on) {
    operators_rest(!on && !makes_graphs);
    memory_log_switch(on);
    sampler_switch(on);
    calls_are_on = on && records_calls;
    graph_launches_switch(on, switch_work);
    if (records_calls)
        calls_switch(subscriber, on, records_getters);
}

// CUPTI takes this only between the end of cuInit and the first context, and not on every machine.
// So it stays on, and records outside the window are dropped as they arrive.
static void record_migrations(void) {
    static const CUpti_ActivityUnifiedMemoryCounterKind kinds[] = {
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD};
    CUpti_ActivityUnifiedMemoryCounterConfig counters[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = kinds[i],
            .enable = true,
        };

    if (CUPTI(cuptiActivityConfigureUnifiedMemoryCounter, counters, COUNT_OF(kinds)) ==
        CUPTI_SUCCESS)
        CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

static void on_profiler_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
    if (call->callbackSite != CUPTI_API_EXIT)
        return;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart)
        window_begin_range();
    else
        window_end_range();
}

static void on_module_loaded(const CUpti_ResourceData *resource) {
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
    if (module)
        device_launches_scan(module->pCubin, module->cubinSize);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
    switch (id) {
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
        on_module_loaded(resource);
        break;
    case CUPTI_CBID_RESOURCE_CU_INIT_FINISHED:
        record_migrations();
        break;
    case CUPTI_CBID_RESOURCE_GRAPH_CREATED:
        if (!atomic_exchange(&makes_graphs, true))
            operators_rest(false);
        break;
    default:
        graph_launches_note_node(resource->resourceDescriptor);
        if (records_stacks)
            graph_nodes_note(id, resource);
    }
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data) {
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        calls_record(domain, id, data);
        return;
    }

    int saved = errno;
    if (driver_memory_follows(domain, id))
        driver_memory_note(domain, id, data);
    else if (graph_launches_follows(domain, id))
        graph_launches_note_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);

    bool is_call = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if (is_call && (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart ||
                    id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop))
        on_profiler_call(id, data);
    else if (is_call && calls_are_on)
        calls_record(domain, id, data);
    errno = saved;
}

// Subscribing also claims CUPTI, so that a second profiler is refused and cannot take our buffers.
static int subscribe(void) {
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_GRAPH_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED};
    TRY_CUPTI(cuptiSubscribe, &subscriber, on_callback, NULL);
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);

    if (window_trigger() == TRIGGER_PROFILER_API) {
        TRY_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                  CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
        TRY_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                  CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
    }
    return STATUS_OK;
}

// One clock for CUPTI, NVTX and every process of the machine.
static uint64_t timestamp_ns(void) {
    return (uint64_t)now_ns();
}

static void note_toolkit(void) {
    uint32_t version = 0;
    CUPTI(cuptiGetVersion, &version);
    // Before CUDA 13, CUPTI's versions were a count of their own.
    if (version >= 130000)
        writer_note("toolkit", "CUDA %u.%u", version / 10000, version / 100 % 100);
    else
        writer_note("toolkit", "CUDA 12");
}

static int describe(CUpti_ActivityKind kind, bool existing_too) {
    if (existing_too && CUPTI(cuptiActivityEnableAndDump, kind) == CUPTI_SUCCESS)
        return STATUS_OK;
    return CHECK_CUPTI(cuptiActivityEnable, kind);
}

bool recorder_claim(void) {
    return !atomic_exchange(&claimed, true);
}

int recorder_start(bool is_late) {
    const char *cupti = setting(CUPTI_VARIABLE), *api = setting(SETTING_API);
    writer_note("cuda", "1");
    if (!*cupti || !*api)
        return fail(STATUS_INPUT, "gpulap's variables were taken out of its environment");
    records_calls = !same_text(api, "none");
    records_getters = same_text(api, "all");

    TRY(cupti_load(cupti));
    note_toolkit();
    TRY(subscribe());
    TRY_CUPTI(cuptiActivityRegisterTimestampCallback, timestamp_ns);
    TRY_CUPTI(cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    TRY(buffers_register());
    TRY(describe(CUPTI_ACTIVITY_KIND_DEVICE, is_late));
    TRY(describe(CUPTI_ACTIVITY_KIND_CONTEXT, is_late));

    flusher_start();
    records_stacks = records_calls && stacks_start();
    operators_rest(!makes_graphs);
    if (records_calls)
        tensors_start();
    driver_memory_start(subscriber);
    graph_launches_start(subscriber);
    return STATUS_OK;
}

// cuptiFinalize would take the last cost away too. But after it, a graph that has been recorded may
// fault on the GPU.
void recorder_stop(void) {
    stacks_stop();
    operators_rest(true);
    tensors_stop();

    if (subscriber) {
        graph_launches_stop();
        switch_kind(CUPTI_ACTIVITY_KIND_DEVICE, false);
        switch_kind(CUPTI_ACTIVITY_KIND_CONTEXT, false);
        switch_kind(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, false);
        cupti_promise_zeroed_buffers(false); // the next profiler's may not be
        CUPTI(cuptiUnsubscribe, subscriber);
    }
    subscriber = NULL;
    claimed = false;
}

// The driver calls this from cuInit. Whatever goes wrong here, the program runs on.
__attribute__((visibility("default"))) int InitializeInjection(void) {
    if (!recorder_claim())
        return 1;

    int saved = errno;
    if (recorder_start(false)) {
        writer_note("problem", "it was not recorded: %s", failure_message());
    } else {
        window_attach(recorder_switch);
        exit_hooks_install();
    }
    errno = saved;
    return 1;
}
