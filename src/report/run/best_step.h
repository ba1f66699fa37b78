// How long a step takes when nothing disturbs the host.
//
// A busy machine slows a host for many steps on end, which moves even their median by several
// percent. But it only ever adds time, and leaves each part of a step alone now and then.
#pragma once

#include "report/run/run.h"

struct best_step {
    int64_t step_ns, idle_ns;
    int64_t margin_ns; // by how much the steps' own work varies, as it does with their data
};

// All 0 unless at least ten steps, and half of all, have the same number of launches.
struct best_step best_step_of(const struct run *run);
