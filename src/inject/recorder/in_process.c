// For gpulap.trace() in Python, which loads the recorder into its own process and records one block
// of code at a time. Each block has a spool of its own, and nothing carries over to the next.
#include "base/util.h"
#include "gpu/cupti_loader.h"
#include "inject/recorder/calls.h"
#include "inject/recorder/device_launches.h"
#include "inject/recorder/flusher.h"
#include "inject/recorder/graph_nodes.h"
#include "inject/recorder/memory_log.h"
#include "inject/recorder/own_ranges.h"
#include "inject/recorder/recorder.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/spool_client.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/tensors.h"
#include "inject/recorder/writer.h"

#include <pthread.h>

#define EXPORTED __attribute__((visibility("default")))

static const int64_t patience_ns = 60 * SECOND_NS;
static const char *const no_settings[] = {NULL};

static void use_settings(const char *const *settings) {
    settings_replace(settings);
    writer_change_spool();
}

static void forget_last_block(void) {
    stacks_forget();
    graph_nodes_forget();
    if (writer_lock()) {
        calls_forget();
        memory_log_forget();
        device_launches_forget();
        writer_unlock();
    }
}

// The calling thread's context, and the one that the runtime uses on each GPU. It creates none.
static void wait_for_gpus(void) {
    int count = 0;
    if (driver_load() || CU(cuDeviceGetCount, &count) != CUDA_SUCCESS)
        return;

    CU(cuCtxSynchronize);
    for (CUdevice device = 0; device < count; device++) {
        int active = 0;
        CUcontext context;
        CU(cuDevicePrimaryCtxGetState, device, &(unsigned){0}, &active);
        if (!active || CU(cuDevicePrimaryCtxRetain, &context, device) != CUDA_SUCCESS)
            continue;

        if (CU(cuCtxPushCurrent, context) == CUDA_SUCCESS) {
            CU(cuCtxSynchronize);
            CU(cuCtxPopCurrent, &context);
        }
        CU(cuDevicePrimaryCtxRelease, device);
    }
}

// CUPTI is torn down at exit, and the flusher must not call it after that.
static void end_flusher(void) {
    flusher_drain(true, 0, patience_ns);
}

// A child's ranges are no part of the block.
static void after_fork(void) {
    use_settings(no_settings);
}

static void watch_process(void) {
    atexit(end_flusher);
    pthread_atfork(NULL, NULL, after_fork);
}

// Gives NULL, or what went wrong. The settings are as settings_replace() takes them.
EXPORTED const char *gpulap_block_prepare(const char *const *settings) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (spool_client_has_folder() || !recorder_claim())
        return "this process is being traced already, by `gpulap trace` or an outer block";

    wait_for_gpus();
    use_settings(settings);
    forget_last_block();
    if (recorder_start(true)) {
        recorder_stop();
        use_settings(no_settings);
        return failure_message();
    }

    pthread_once(&once, watch_process);
    return NULL;
}

// Between the one above and the one below.
EXPORTED void gpulap_block_add_segment(int device, uint64_t address, uint64_t bytes,
                                       uint64_t total_bytes) {
    tensors_note_segment((uint8_t)device, address, bytes, total_bytes);
}

// This and the next return when the window opened and closed.
EXPORTED int64_t gpulap_block_begin(void) {
    recorder_switch(true);
    stacks_current(); // which checks Python's layout, for the sampler's sake
    calls_add_thread();
    return now_ns();
}

EXPORTED int64_t gpulap_block_end(void) {
    int64_t end_ns = now_ns();
    recorder_switch(false);
    wait_for_gpus();
    end_flusher();
    recorder_stop();
    use_settings(no_settings);
    return end_ns;
}

EXPORTED void gpulap_block_push(const char *name) {
    own_range_push(name);
}

EXPORTED void gpulap_block_pop(void) {
    own_range_pop();
}
