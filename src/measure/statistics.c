#include "measure/statistics.h"

#include "base/util.h"

#include <math.h>

static const double Z_95 = 1.96;

static int compare_values(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_values(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_values);
}

double quantile(const double *sorted, size_t count, double fraction) {
    double position = fraction * (double)count, previous_middle = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && sorted[end] == sorted[first])
            end++;
        double middle = (double)(first + end) / 2;
        if (position <= middle && !first)
            return sorted[0];
        if (position <= middle)
            return sorted[first] - (sorted[first] - sorted[first - 1]) * (middle - position) /
                                       (middle - previous_middle);
        previous_middle = middle;
    }
    return sorted[count - 1];
}

// The number of samples below the true median is binomial, with a deviation of half √n.
struct estimate estimate_median(double *values, size_t count) {
    sort_values(values, count);
    double reach = Z_95 / 2 / sqrt((double)count);
    return (struct estimate){quantile(values, count, 0.5), quantile(values, count, 0.5 - reach),
                             quantile(values, count, 0.5 + reach)};
}
