#include "inject/recorder/tensors.h"

#include "base/util.h"
#include "inject/recorder/got_patch.h"
#include "inject/recorder/late_library.h"
#include "inject/recorder/memory_log.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

// c10::Device.
struct torch_device {
    int8_t type, index;
};

enum { DEVICE_TYPE_CUDA = 1 };

static void (*report_usage)(void *address, int64_t bytes, size_t total_bytes, size_t pool_bytes,
                            struct torch_device device);
static void (*report_failure)(int64_t bytes, size_t total_bytes, size_t pool_bytes,
                              struct torch_device device);

static _Atomic bool wanted, hooked;
static _Thread_local bool asked_driver;

static void log_usage(void *address, int64_t bytes, size_t total_bytes, uint8_t device) {
    struct memory_entry entry = {
        .record = {.event = EVENT_FREE_TENSOR,
                   .address = (uint64_t)address,
                   .bytes = (uint64_t)llabs(bytes),
                   .device = device},
        .total_bytes = total_bytes,
    };
    if (bytes > 0) {
        entry.record.event = EVENT_ALLOCATE_TENSOR;
        entry.record.stack = memory_log_is_open() ? stacks_current() : 0;
        entry.may_be_first = asked_driver;
        asked_driver = false;
    }
    memory_log_add(entry);
}

// The allocator holds its device's lock here, so that device's reports are logged in their order.
static void on_usage(void *address, int64_t bytes, size_t total_bytes, size_t pool_bytes,
                     struct torch_device device) {
    if (wanted && device.type == DEVICE_TYPE_CUDA && bytes)
        log_usage(address, bytes, total_bytes, (uint8_t)device.index);
    report_usage(address, bytes, total_bytes, pool_bytes, device);
}

static void on_failure(int64_t bytes, size_t total_bytes, size_t pool_bytes,
                       struct torch_device device) {
    if (wanted && device.type == DEVICE_TYPE_CUDA)
        memory_log_add((struct memory_entry){.record = {.event = EVENT_OUT_OF_MEMORY,
                                                        .bytes = (uint64_t)bytes,
                                                        .stack = stacks_current(),
                                                        .device = (uint8_t)device.index}});
    report_failure(bytes, total_bytes, pool_bytes, device);
}

// No thread may return before the hooks are in, or its next tensors would be missed. But the mutex
// must not be held across dlopen or dlsym, since a library's constructor may allocate.
static void hook_library(void *allocator) {
    static const struct got_hook hooks[] = {{REPORT_USAGE, on_usage}, {REPORT_FAILURE, on_failure}};
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *usage = dlsym(allocator, REPORT_USAGE), *failure = dlsym(allocator, REPORT_FAILURE);

    pthread_mutex_lock(&mutex);
    if (!hooked && usage && failure) {
        report_usage = usage;
        report_failure = failure;
        got_patch_all(hooks, COUNT_OF(hooks));
    } else if (!hooked) {
        writer_note("problem", "its tensors were not recorded: this build of PyTorch is unknown");
    }
    hooked = true;
    pthread_mutex_unlock(&mutex);
}

static void hook(void) {
    static struct late_library library = {.ending = "/libc10_cuda.so"};
    void *allocator = wanted && !hooked ? late_library_open(&library) : NULL;
    if (allocator)
        hook_library(allocator);
}

void tensors_start(void) {
    wanted = *setting(SETTING_STACKS) && !same_text(setting(SETTING_STACKS), "none");
    hook();
}

void tensors_stop(void) {
    wanted = false;
}

// As if the segment had been allocated outside the window, and a first tensor had lain in it.
void tensors_note_segment(uint8_t device, uint64_t address, uint64_t bytes, uint64_t total_bytes) {
    struct memory_entry entry = {
        .record = {.event = EVENT_ALLOCATE, .address = address, .bytes = bytes, .device = device},
        .total_bytes = total_bytes,
        .may_be_first = true};
    memory_log_add(entry);

    entry.record.event = EVENT_ALLOCATE_TENSOR;
    if (wanted)
        memory_log_add(entry);
}

void tensors_note_driver_request(void) {
    asked_driver = true;
    hook();
}
