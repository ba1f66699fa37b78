// Why a kernel's time changed between two results of explain.
#pragma once

#include "table/result.h"

// One kernel of a result, by its row in `timings`.
struct timed_kernel {
    const struct result *result;
    size_t row;
};

// Adds what differs to `kernel_changes` and, if the time has `changed`, the lines behind that to
// `causes`. Gives sentences that say why, each after a space, which the caller frees; or NULL,
// having added nothing, unless both kernels were explained.
char *explanations_compare(struct timed_kernel baseline, struct timed_kernel current, bool changed,
                           struct result *out);
