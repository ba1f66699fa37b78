#include "trace/calls.h"

#include "base/util.h"

static const struct {
    uint32_t traits;
    const char *names;
} known[] = {
    {CALL_LAUNCHES | CALL_ENQUEUES, "cudaLaunchKernel cudaLaunchKernelExC cuLaunchKernel "
                                    "cuLaunchKernelEx cudaLaunchCooperativeKernel "
                                    "cuLaunchCooperativeKernel"},
    {CALL_ENQUEUES, "cudaMemsetAsync cuMemsetD8Async cuMemsetD32Async"},
    {CALL_ORDERS_STREAMS | CALL_ENQUEUES, "cudaStreamWaitEvent cuStreamWaitEvent"},
    {CALL_RECORDS_EVENT | CALL_ENQUEUES,
     "cudaEventRecord cudaEventRecordWithFlags cuEventRecord cuEventRecordWithFlags"},
    {CALL_WAITS_FOR_DEVICE, "cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize"},
    {CALL_WAITS_FOR_STREAM, "cudaStreamSynchronize cuStreamSynchronize"},
    {CALL_WAITS_FOR_EVENT, "cudaEventSynchronize cuEventSynchronize"},
    {CALL_ADDS_CALLBACK,
     "cudaLaunchHostFunc cudaStreamAddCallback cuLaunchHostFunc cuStreamAddCallback"},
    {CALL_READS_EVENTS, "cudaEventElapsedTime cuEventElapsedTime"},
    {CALL_ALLOCATES, "cudaMalloc cudaMallocPitch cudaMalloc3D cudaMallocManaged cudaMallocHost "
                     "cudaHostAlloc cuMemAlloc cuMemAllocPitch cuMemAllocManaged cuMemAllocHost "
                     "cuMemHostAlloc"},
    {CALL_FREES, "cudaFree cudaFreeHost cuMemFree cuMemFreeHost"},
    {CALL_POLLS, "cudaEventQuery cudaStreamQuery cuEventQuery cuStreamQuery"},
    {CALL_MAY_FAIL,
     "cudaGetLastError cudaPeekAtLastError cudaPointerGetAttributes "
     "cuPointerGetAttribute cuPointerGetAttributes cuGetProcAddress cuCtxGetDevice "
     "cuCtxGetCurrent cuCtxGetApiVersion cuDeviceGetAttribute cudaGetDriverEntryPoint "
     "cudaGetDriverEntryPointByVersion"},
    {CALL_LOADS_CODE, "cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary "
                      "cuLibraryLoadData cuLibraryLoadFromFile cuLinkComplete cuLinkAddData"},
};

size_t call_stem_length(const char *name) {
    return starts_with(name, "cu") ? strcspn(name, "_") : strlen(name);
}

uint32_t call_traits(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (in_word_list(known[i].names, name, call_stem_length(name)))
            return known[i].traits;

    // There are dozens of these.
    if (starts_with(name, "cudaMemcpy") || starts_with(name, "cuMemcpy"))
        return strstr(name, "Async") ? CALL_COPIES : CALL_COPIES | CALL_WAITS_FOR_COPY;
    return 0;
}

const char *call_error_name(bool driver, int code) {
    static const struct {
        char name[56];
        int code;
    } errors[] = {
#include "error_names.inc"
    };

    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code && starts_with(errors[i].name, "CUDA_") == driver)
            return errors[i].name;
    return NULL;
}
