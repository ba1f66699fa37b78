// How a patched launch is cut short. The host and the device both use this.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct watch_stopper {
    // Set by the host.
    uint64_t limit_ns;
    bool may_stop; // a warp can be ended early without leaving others to wait for ever

    // Set by the device.
    uint32_t stopped, timed_out;
    unsigned long long start_ns;
};
