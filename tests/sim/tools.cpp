// CUPTI and the Sanitizer API. SIM_TAKEN stands for another profiler in the process.
#include "sim/sim.h"

#include <cupti.h>
#include <sanitizer_callbacks.h>

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <set>

namespace {

CUpti_CallbackFunc subscriber;
CUpti_BuffersCallbackRequestFunc request_buffer;
CUpti_BuffersCallbackCompleteFunc complete_buffer;
uint8_t *buffer;
size_t buffer_bytes, used_bytes, max_records;
thread_local uint32_t correlation_id;
std::set<CUmodule> patched;
sim::Patches chosen_patches;

} // namespace

CUresult sim::traced(const char *name, int id, const void *parameters,
                     const std::function<CUresult()> &body, const char *symbol) {
    static uint32_t last_id;
    CUresult result = CUDA_SUCCESS;
    CUpti_CallbackData data = {CUPTI_API_ENTER, name, parameters, &result, symbol, (CUcontext)1};
    data.correlationId = ++last_id;
    if (subscriber)
        subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);

    int saved_errno = errno;
    correlation_id = data.correlationId;
    result = body();
    errno = saved_errno;

    data.callbackSite = CUPTI_API_EXIT;
    if (subscriber)
        subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    return result;
}

void sim::tell_module_loaded(const void *image, size_t bytes) {
    static uint32_t last_id;
    CUpti_ModuleResourceData module = {++last_id, bytes, (const char *)image};
    CUpti_ResourceData resource = {(CUcontext)1, {}, &module};
    if (subscriber)
        subscriber(nullptr, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
}

void sim::tell_kernel_ran(const Launch &launch, uint64_t start_ns, uint64_t end_ns) {
    CUpti_ActivityKernel9 record = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    apply_watchdog(*launch.kernel, end_ns - start_ns);
    if (!request_buffer)
        return;
    if (buffer && used_bytes + sizeof record > buffer_bytes)
        cuptiActivityFlushAll(0);
    if (!buffer)
        request_buffer(&buffer, &buffer_bytes, &max_records);

    record.name = launch.kernel->name.c_str();
    record.start = start_ns;
    record.end = end_ns;
    record.correlationId = correlation_id;
    memcpy(&record.gridX, launch.grid, sizeof launch.grid);
    memcpy(&record.blockX, launch.block, sizeof launch.block);
    memcpy(buffer + used_bytes, &record, sizeof record);
    used_bytes += sizeof record;
}

sim::Patches sim::patches_of(CUmodule module) {
    return patched.count(module) ? chosen_patches : Patches::NONE;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    if (getenv("SIM_TAKEN"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    if (buffer)
        complete_buffer(nullptr, 0, std::exchange(buffer, nullptr), buffer_bytes,
                        std::exchange(used_bytes, 0));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel9) : records;
    *record = (CUpti_Activity *)next;
    return next < records + bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

// The host's code has offsets of its own, so a place is that of the right kernel but not its line.
SanitizerResult sanitizerGetFunctionPcAndSize(CUmodule module, const char *name, uint64_t *pc,
                                              uint64_t *bytes) {
    CUfunction function;
    cuModuleGetFunction(&function, module, name);
    *pc = (uint64_t)((sim::Kernel *)function)->code;
    *bytes = 1 << 16;
    return SANITIZER_SUCCESS;
}

// clang-format off
CUptiResult cuptiEnableDomain(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }
SanitizerResult sanitizerSubscribe(Sanitizer_SubscriberHandle *, Sanitizer_CallbackFunc, void *) { return SANITIZER_SUCCESS; }
SanitizerResult sanitizerAddPatches(const void *, CUcontext) { return SANITIZER_SUCCESS; }
SanitizerResult sanitizerSetCallbackData(CUfunction function, const void *data) { ((sim::Kernel *)function)->watch_state = (void *)data; return SANITIZER_SUCCESS; }
SanitizerResult sanitizerUnpatchModule(CUmodule module) { patched.erase(module); return SANITIZER_SUCCESS; }
// clang-format on

SanitizerResult sanitizerPatchInstructions(Sanitizer_InstructionId, CUmodule, const char *patch) {
    chosen_patches = strstr(patch, "count") ? sim::Patches::COUNTING : sim::Patches::CHECKING;
    return SANITIZER_SUCCESS;
}

// SIM_WATCH_DELAY_MS stands for a kernel that takes that long to watch.
SanitizerResult sanitizerPatchModule(CUmodule module) {
    if (const char *delay_ms = getenv("SIM_WATCH_DELAY_MS"))
        usleep(1000 * atoi(delay_ms));
    patched.insert(module);
    return SANITIZER_SUCCESS;
}
