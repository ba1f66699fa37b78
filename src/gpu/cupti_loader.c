#include "gpu/cupti_loader.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static void *_Atomic library;

void *cupti_symbol(const char *name) {
    return library ? dlsym(library, name) : NULL;
}

CUptiResult cupti_missing(void) {
    return CUPTI_ERROR_NOT_SUPPORTED;
}

int cupti_load(const char *path) {
    if (!library)
        library = dlopen(basename(path), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
    if (!library)
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);

    if (!library)
        return fail(STATUS_NO_GPU, "no CUPTI: %s", dlerror());
    if (!cupti_symbol("cuptiActivityEnable"))
        return fail(STATUS_NO_GPU, "no CUPTI: %s is some other library", path);
    return STATUS_OK;
}

const char *cupti_path(void) {
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : NULL;
}

int cupti_check(CUptiResult result, const char *call) {
    if (result == CUPTI_SUCCESS)
        return STATUS_OK;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return fail(STATUS_NO_GPU,
                    "another profiler holds CUPTI in this process (error 39); turn that one off");

    const char *text = "unknown error";
    CUPTI(cuptiGetResultString, result, &text);
    return fail(STATUS_NO_GPU, "%s: %s (error %d)", call, text, (int)result);
}

// These only save time, so a CUPTI that lacks them will do.
static void set_flag(CUpti_ActivityAttribute attribute, uint8_t on) {
    CUPTI(cuptiActivitySetAttribute, attribute, &(size_t){sizeof on}, &on);
}

void cupti_promise_zeroed_buffers(bool zeroed) {
    set_flag(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, zeroed);
}

void cupti_choose_fast_buffers(void) {
    cupti_promise_zeroed_buffers(true);
    set_flag(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, true);
}
