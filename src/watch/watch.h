// Runs a launch with every access to global and shared memory watched. That takes 50 to 500 times
// as long as the launch itself.
#pragma once

#include "watch/patched.h"
#include "watch/watch_state.h"

// The offset of an instruction that is not in the kernel's own code, but in a function it calls.
#define UNKNOWN_OFFSET UINT64_MAX

struct watch_request {
    // An stb_ds array in any order, of which the run fills in the device's fields. Each `race_pc`
    // comes back as an offset in the kernel, plus one.
    struct watched_range *ranges;
    bool strays_allowed;    // accesses far from every range go ahead, and are no fault
    unsigned granule_shift; // shared memory is followed in pieces of 1, 2 or 4 bytes
    int64_t limit_ns;       // after which the launch is cut short
    int64_t timeout_ns;     // after which a launch that cannot be cut short ends the worker
};

enum watch_end {
    WATCH_COMPLETE,
    WATCH_FAULTED, // it was stopped at an access out of bounds
    WATCH_TIMED_OUT,
};

struct watch_report {
    enum watch_end end;
    // Each `pc` is an offset in the kernel, and a shared address counts from the block's own start.
    struct fault_site sites[ACCESS_FAULT_COUNT][MAX_FAULT_SITES];
    size_t site_counts[ACCESS_FAULT_COUNT];
    unsigned shared_bytes;                // that the block has, static and dynamic
    unsigned used_shared_bytes;           // up to the end of the highest access
    unsigned used_dynamic_bytes;          // of those, the ones in dynamic shared memory
    unsigned unread_shared_bytes;         // that one block stored last, and never loaded
    unsigned loading_warps, silent_warps; // in the first blocks; the latter then store nothing
    unsigned needed_granule_shift; // if that is below the request's, the shared faults are unsound
    bool races_unknown;            // its warps wait for each other in a way that is not followed
};

// The launch must be ready, and sanitizer_ready() must have succeeded.
int watch_launch(const struct launch *launch, const struct watch_request *request,
                 struct watch_report *report);
