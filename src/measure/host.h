// The host's time for one call, in steady state.
#pragma once

#include "measure/engine.h"

// Calls `work->launch` in batches long enough to make the clock's own cost vanish. With a `restore`
// it times each call alone, since that must run before each, and takes the clock's cost off.
// Of the options it reads `stream` and `budget_ns`.
int host_time(const struct timing_case *work, const struct timing_options *options,
              struct timing *timing);
