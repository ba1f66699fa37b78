// Medians and their intervals, which need no assumption about how the samples are distributed.
#pragma once

#include <stddef.h>

struct estimate {
    double median;
    double low, high; // the median's 95% confidence interval
};

void sort_values(double *values, size_t count);

// The quantile of sorted values, interpolated between the middles of their runs of equal values
// (Parzen's mid-quantile). A timer's ticks make such runs, and a plain median would snap to a tick.
double quantile(const double *sorted, size_t count, double fraction);

// Sorts the values, of which there must be at least one.
struct estimate estimate_median(double *values, size_t count);

static inline struct estimate estimate_less(struct estimate estimate, double amount) {
    return (struct estimate){estimate.median - amount, estimate.low - amount,
                             estimate.high - amount};
}
