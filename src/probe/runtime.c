#include "probe/runtime.h"

#include "base/containers.h"
#include "base/paths.h"
#include "gpu/toolkit.h"

#include <dlfcn.h>

static void *library;

static void try_folder(const char *root, const char *folder) {
    for (int major = driver_version() / 1000; root && !library && major >= OLDEST_DRIVER / 1000;
         major--) {
        AUTO_FREE char *path = xasprintf("%s%slibcudart.so.%d", root, folder, major);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
}

int runtime_load(void) {
    AUTO_FREE char *nvcc = NULL;
    AUTO_FREE char *real = toolkit_find_nvcc(&nvcc) ? NULL : realpath(nvcc, NULL);
    AUTO_FREE char *toolkit = real ? path_folder(real, 2) : NULL;
    try_folder("", "");
    try_folder(toolkit, "/lib64/");
    try_folder(toolkit, "/lib/");
    AUTO_FREE char *cupti = NULL;
    if (!library && !toolkit_find_cupti(NULL, &cupti)) {
        AUTO_FREE char *folder = path_folder(cupti, 1);
        try_folder(folder, "/");
        try_folder(folder, "/../../cuda_runtime/lib/");
    }
    return library ? STATUS_OK
                   : fail(STATUS_NO_GPU, "no libcudart.so; set CUDA_HOME or LD_LIBRARY_PATH");
}

void *runtime_symbol(const char *name) {
    return library ? dlsym(library, name) : NULL;
}

cudaError_t runtime_missing(void) {
    return cudaErrorNotSupported;
}

int runtime_check(cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return STATUS_OK;
    __typeof__(cudaGetErrorString) *describe = runtime_symbol("cudaGetErrorString");
    return fail(STATUS_SUBJECT, "%s: %s", call, describe ? describe(error) : "failed");
}
