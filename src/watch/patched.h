// The host's side of a launch that runs with patches, whether they check it or count for it.
#pragma once

#include "watch/sanitizer.h"
#include "watch/stopper.h"
#include "worker/launch.h"

// Where a function's code lies on the device.
struct code_span {
    uint64_t pc, bytes;
};

// Whether its warps can be ended early, at a fault or at the time limit.
bool watch_can_stop(const struct launch *launch);
struct watch_stopper patched_stopper(const struct launch *launch, int64_t limit_ns);

// Zeroed device memory for the patches, which is theirs until the next call.
int patched_workspace(size_t bytes, CUdeviceptr *address);

// The launch's kernel has the patches between these two. The second takes the status of what was
// done meanwhile, and gives it back unless it has a failure of its own.
int patched_begin(const struct launch *launch, enum patch_set set, CUdeviceptr state,
                  struct code_span *code);
int patched_end(const struct launch *launch, int status);
