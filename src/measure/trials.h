// Before a measurement, a few samples of each case show how its samples are best taken.
#pragma once

#include "measure/timed_case.h"

// Sets `all_streams` and `padded` in the setup. A case whose launch fails gets its outcome.
int trials_choose(struct timing_setup *setup, struct timed_case *cases, size_t count);
