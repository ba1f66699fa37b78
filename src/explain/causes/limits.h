// The diagnoses among which find_limit() chooses. Each says what limits the kernel, and what to do.
#pragma once

#include "explain/causes/rule.h"

#include <math.h>

// What the advice is taken to achieve: each load serves this many uses, or overlaps this many.
enum { REUSE = 8, IN_FLIGHT = 8 };

static inline double percent_of(const struct inquiry *inquiry, enum resource resource) {
    return 100 * fmin(model_use(inquiry->model, resource), 1);
}

static inline struct diagnosis without_fix(const struct inquiry *inquiry, enum slow_cause cause) {
    return (struct diagnosis){
        .cause = cause, .at = inquiry->hottest, .saving_ns = NAN, .at_limit = true};
}

// In memory_limits.c. `share` is that of their time for which warps wait for global memory.
struct diagnosis dram_limit(const struct inquiry *inquiry);
struct diagnosis l2_limit(const struct inquiry *inquiry, enum resource resource);
struct diagnosis l1_limit(const struct inquiry *inquiry);
struct diagnosis latency_limit(const struct inquiry *inquiry, double share);

// In arithmetic_limits.c. The purpose is what most of the resource's instructions are for.
enum slow_cause main_purpose(const struct inquiry *inquiry, enum resource resource);
struct diagnosis integer_limit(const struct inquiry *inquiry);
struct diagnosis special_limit(const struct inquiry *inquiry, enum resource resource);
struct diagnosis arithmetic_limit(const struct inquiry *inquiry, enum resource resource,
                                  enum slow_cause cause);
double warps_in_sm(const struct model *model);
struct diagnosis chain_limit(const struct inquiry *inquiry, enum slow_cause cause);
