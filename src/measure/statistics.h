// Medians and their intervals, which need no assumption about how the samples are distributed.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct estimate {
    double median;
    double low, high; // the median's 95% confidence interval
};

void statistics_sort(double *values, size_t count);

// Interpolates between the two nearest of the sorted values.
double statistics_quantile(const double *sorted, size_t count, double fraction);

// Sorts the values, of which there must be at least one.
struct estimate estimate_median(double *values, size_t count);

// The same for times from a clock that moves in steps. A plain median would snap to one of two
// steps, and flip between them. So each value is first spread evenly over a step to either side.
struct estimate estimate_stepped_median(double *values, size_t count, double step);

static inline struct estimate estimate_minus(struct estimate estimate, double amount) {
    return (struct estimate){.median = estimate.median - amount,
                             .low = estimate.low - amount,
                             .high = estimate.high - amount};
}

static inline bool estimates_apart(struct estimate a, struct estimate b) {
    return a.low > b.high || a.high < b.low;
}
