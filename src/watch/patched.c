#include "watch/patched.h"

#include "base/util.h"
#include "gpu/attributes.h"
#include "worker/data.h"

// A barrier that counts its threads waits for ever for a warp that has ended. The driver's own
// functions hold locks.
bool watch_can_stop(const struct launch *launch) {
    return launch->code->barriers <= 1 &&
           !(launch->code->traits & (TRAIT_ASYNC_BARRIERS | TRAIT_CALLS_DRIVER));
}

struct watch_stopper patched_stopper(const struct launch *launch, int64_t limit_ns) {
    CUdevice device = 0;
    CU(cuCtxGetDevice, &device);
    if (device_has_watchdog(device))
        limit_ns = MIN(limit_ns, SECOND_NS);
    return (struct watch_stopper){.limit_ns = (uint64_t)limit_ns,
                                  .may_stop = watch_can_stop(launch)};
}

// It only grows, since freeing is slow.
int patched_workspace(size_t bytes, CUdeviceptr *address) {
    static CUdeviceptr workspace;
    static size_t workspace_bytes;
    if (bytes > workspace_bytes) {
        data_free(&workspace);
        workspace_bytes = 0;
        TRY(data_allocate(2 * bytes, "watching its accesses", "", &workspace));
        workspace_bytes = 2 * bytes;
    }

    *address = workspace;
    return CHECK_CU(cuMemsetD8Async, workspace, 0, bytes, NULL);
}

int patched_begin(const struct launch *launch, enum patch_set set, CUdeviceptr state,
                  struct code_span *code) {
    TRY(sanitizer_patch(launch->module, launch->function, set, state));
    sanitizer_locate(launch->module, launch->code->symbol, &code->pc, &code->bytes);
    return STATUS_OK;
}

int patched_end(const struct launch *launch, int status) {
    struct failure failure = failure_save();
    int unpatched = sanitizer_unpatch(launch->module);
    if (!status)
        return unpatched;
    failure_restore(&failure);
    return status;
}
