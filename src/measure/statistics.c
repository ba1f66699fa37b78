#include "measure/statistics.h"

#include "base/util.h"

#include <math.h>

static const double Z_95 = 1.96;
// Sampling stops once an interval is narrow, which favours those that are narrow by luck. Widening
// the intervals of few samples keeps false alarms under 1% in simulations of noisy kernels.
static const double FEW_SAMPLES = 8;

static int compare_values(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_values(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_values);
}

double quantile(const double *sorted, size_t count, double fraction) {
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position, above = MIN(below + 1, count - 1);
    return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

// The point below which the spread values add up to `mass`, counted in values.
static double spread_quantile(const double *sorted, size_t count, double step, double mass) {
    double at = sorted[0] - step, below = 0;
    for (size_t begun = 0, ended = 0; ended < count;) {
        bool begins = begun < count && sorted[begun] - step <= sorted[ended] + step;
        double next = begins ? sorted[begun] - step : sorted[ended] + step;
        double density = (double)(begun - ended) / (2 * step);
        if (density > 0 && below + density * (next - at) >= mass)
            return fmin(fmax(at + (mass - below) / density, sorted[0]), sorted[count - 1]);
        below += density * (next - at);
        at = next;
        ++*(begins ? &begun : &ended);
    }
    return sorted[count - 1];
}

// The mass below the true median is a sum of independent shares, one from each value.
struct estimate estimate_stepped_median(double *values, size_t count, double step) {
    sort_values(values, count);
    step = fmax(step, 1e-7 * (fabs(values[count / 2]) + 1));
    // In a gap between values, every point has half of them below it: take the gap's middle.
    double half = (double)count / 2, nudge = 1e-3;
    double median = (spread_quantile(values, count, step, half - nudge) +
                     spread_quantile(values, count, step, half + nudge)) /
                    2;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fabs(values[i] - median) / (2 * step), 0.5), 2);
    double reach = Z_95 * sqrt(squares) * (1 + FEW_SAMPLES / (double)count) + nudge;
    return (struct estimate){median, spread_quantile(values, count, step, half - reach),
                             spread_quantile(values, count, step, half + reach)};
}

struct estimate estimate_median(double *values, size_t count) {
    return estimate_stepped_median(values, count, 0);
}
