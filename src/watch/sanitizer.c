#include "watch/sanitizer.h"

#include "base/containers.h"
#include "gpu/toolkit.h"

#include <dlfcn.h>
#include <sanitizer_callbacks.h>

extern const unsigned char watch_patches_fatbin[], count_patches_fatbin[];

static void *library;
static enum { NOT_STARTED, SUBSCRIBED, READY, BROKEN } progress;
static struct failure breakage;

static void *find_symbol(const char *name) {
    return library ? dlsym(library, name) : NULL;
}

static SanitizerResult missing(void) {
    return SANITIZER_ERROR_NOT_SUPPORTED;
}

#define SANITIZER(name, ...) LAZY_FUNCTION(find_symbol, missing, name)(__VA_ARGS__)
#define CHECK_SANITIZER(name, ...) check(SANITIZER(name, __VA_ARGS__), #name)

static int check(SanitizerResult result, const char *call) {
    if (result == SANITIZER_SUCCESS)
        return STATUS_OK;
    const char *text = "unknown error";
    SANITIZER(sanitizerGetResultString, result, &text);
    return fail(STATUS_SUBJECT, "%s: %s", call, text);
}

int sanitizer_load(char **path) {
    TRY(toolkit_find_sanitizer(path));
    if (!library)
        library = dlopen(*path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return fail(STATUS_NO_GPU, "no Sanitizer library: %s", dlerror());
    if (!find_symbol("sanitizerPatchModule"))
        return fail(STATUS_NO_GPU, "no Sanitizer library: %s is some other library", *path);
    return STATUS_OK;
}

// Patching needs a subscriber, but none of its events.
static void ignore_event(void *data, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                         const void *event) {
    (void)data, (void)domain, (void)id, (void)event;
}

static void note_breakage(void) {
    progress = BROKEN;
    breakage = failure_save();
}

void sanitizer_start(void) {
    if (progress != NOT_STARTED)
        return;

    AUTO_FREE char *path = NULL;
    Sanitizer_SubscriberHandle subscriber;
    progress = SUBSCRIBED;
    if (driver_load() || sanitizer_load(&path) ||
        CHECK_SANITIZER(sanitizerSubscribe, &subscriber, ignore_event, NULL))
        note_breakage();
}

int sanitizer_ready(void) {
    if (progress == NOT_STARTED)
        return fail(STATUS_NO_GPU, "the Sanitizer library was not started");
    if (progress == SUBSCRIBED) {
        progress = READY;
        if (CHECK_SANITIZER(sanitizerAddPatches, watch_patches_fatbin, NULL) ||
            CHECK_SANITIZER(sanitizerAddPatches, count_patches_fatbin, NULL)) {
            set_failure(CAUSE_OTHER,
                        "the Sanitizer library does not work with this GPU or driver (%s); set "
                        "GPULAP_SANITIZER to the one from the driver's own CUDA release",
                        failure_message());
            note_breakage();
        }
    }
    if (progress == READY)
        return STATUS_OK;

    failure_restore(&breakage);
    return STATUS_NO_GPU;
}

int sanitizer_patch(CUmodule module, CUfunction function, enum patch_set set, CUdeviceptr state) {
    static const struct {
        Sanitizer_InstructionId instruction;
        const char *patches[PATCH_SETS];
    } hooks[] = {
        {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, {"gpulap_on_global", "gpulap_count_global"}},
        {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, {"gpulap_on_shared", "gpulap_count_shared"}},
        {SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, {NULL, "gpulap_count_local"}},
        {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, {"gpulap_on_matrix", "gpulap_count_matrix"}},
        {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, {"gpulap_on_async_copy", "gpulap_count_async_copy"}},
        {SANITIZER_INSTRUCTION_BARRIER, {"gpulap_on_barrier", "gpulap_count_barrier"}},
        {SANITIZER_INSTRUCTION_CALL, {NULL, "gpulap_count_block"}},
        {SANITIZER_INSTRUCTION_CACHE_CONTROL, {NULL, "gpulap_count_prefetch"}},
    };
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (hooks[i].patches[set])
            TRY(CHECK_SANITIZER(sanitizerPatchInstructions, hooks[i].instruction, module,
                                hooks[i].patches[set]));
    TRY(CHECK_SANITIZER(sanitizerSetCallbackData, function, (const void *)state));
    return CHECK_SANITIZER(sanitizerPatchModule, module);
}

int sanitizer_unpatch(CUmodule module) {
    return CHECK_SANITIZER(sanitizerUnpatchModule, module);
}

int sanitizer_locate(CUmodule module, const char *symbol, uint64_t *pc, uint64_t *bytes) {
    return CHECK_SANITIZER(sanitizerGetFunctionPcAndSize, module, symbol, pc, bytes);
}
