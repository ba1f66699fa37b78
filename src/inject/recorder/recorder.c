// The recorder's start, which the driver calls from cuInit, and its choice of what CUPTI records.
#include "base/util.h"
#include "gpu/cupti_loader.h"
#include "inject/recorder/buffers.h"
#include "inject/recorder/calls.h"
#include "inject/recorder/device_launches.h"
#include "inject/recorder/driver_memory.h"
#include "inject/recorder/exit_hooks.h"
#include "inject/recorder/flusher.h"
#include "inject/recorder/graph_nodes.h"
#include "inject/recorder/memory_log.h"
#include "inject/recorder/sampler.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/tensors.h"
#include "inject/recorder/window.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <errno.h>

static bool records_calls, records_getters;
static _Atomic bool calls_are_on;
static CUpti_SubscriberHandle subscriber;

static void switch_kind(CUpti_ActivityKind kind, bool on) {
    if (!on)
        CUPTI(cuptiActivityDisable, kind);
    else if (CHECK_CUPTI(cuptiActivityEnable, kind))
        writer_note("problem", "CUPTI would not record: %s", failure_message());
}

static void switch_recording(bool on) {
    memory_log_switch(on);
    sampler_switch(on);
    calls_are_on = on && records_calls;
    switch_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, on);
    switch_kind(CUPTI_ACTIVITY_KIND_MEMCPY, on);
    switch_kind(CUPTI_ACTIVITY_KIND_MEMCPY2, on);
    switch_kind(CUPTI_ACTIVITY_KIND_MEMSET, on);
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

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data) {
    (void)unused;
    if (driver_memory_follows(domain, id)) {
        driver_memory_note(domain, id, data);
        if (domain == CUPTI_CB_DOMAIN_RESOURCE || !calls_are_on)
            return;
    }

    bool profiler =
        domain == CUPTI_CB_DOMAIN_DRIVER_API && (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart ||
                                                 id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
    if (domain != CUPTI_CB_DOMAIN_RESOURCE && !profiler) {
        calls_record(domain, id, data);
        return;
    }

    int saved = errno;
    if (profiler)
        on_profiler_call(id, data);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        on_module_loaded(data);
    else if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        record_migrations();
    else
        graph_nodes_note(id, data);
    errno = saved;
}

// Subscribing also claims CUPTI, so that a second profiler is refused and cannot take our buffers.
static int subscribe(void) {
    TRY_CUPTI(cuptiSubscribe, &subscriber, on_callback, NULL);
    CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
          CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
          CUPTI_CBID_RESOURCE_MODULE_LOADED);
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

static int start(void) {
    const char *cupti = getenv(CUPTI_VARIABLE), *api = getenv(SETTING_API);
    if (!cupti || !api)
        return fail(STATUS_INPUT, "gpulap's variables were taken out of its environment");
    records_calls = !same_text(api, "none");
    records_getters = same_text(api, "all");

    TRY(cupti_load(cupti));
    note_toolkit();
    TRY(subscribe());
    TRY_CUPTI(cuptiActivityRegisterTimestampCallback, timestamp_ns);
    TRY_CUPTI(cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    TRY(buffers_register());
    TRY_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_DEVICE);
    TRY_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONTEXT);

    flusher_start();
    if (records_calls && stacks_start())
        graph_nodes_start(subscriber);
    if (records_calls)
        tensors_start();
    driver_memory_start(subscriber);
    window_attach(switch_recording);
    exit_hooks_install();
    return STATUS_OK;
}

// Whatever goes wrong here, the program runs on.
__attribute__((visibility("default"))) int InitializeInjection(void) {
    static _Atomic bool started;
    if (atomic_exchange(&started, true))
        return 1;

    int saved = errno;
    writer_note("cuda", "1");
    if (start())
        writer_note("problem", "it was not recorded: %s", failure_message());
    errno = saved;
    return 1;
}
