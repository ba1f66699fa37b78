#include "measure/series.h"

#include "base/status.h"
#include "base/util.h"

#include <math.h>

// Two copies of one kernel differ by up to this share of their time, since their code and data lie
// in other places.
static const double PLACEMENT_SHARE = 0.002;
// Samples may fall into two groups about a microsecond apart: those of a memory-bound kernel, by
// all signs as they meet a refresh of the DRAM or not, and those of several kernels with a cold
// cache. That is a step too, wherever it is small beside the time or the samples are spread that
// widely.
static const double GROUPS_NS = 768, GROUPS_SHARE = 0.02;

enum { MIN_SAMPLES = 3, MAX_SAMPLES = 1 << 16, MIN_SAMPLES_IN_HALF = 4 };

static int grow(struct series *series) {
    size_t capacity = MAX(64, 2 * series->capacity);
    struct sample *samples = reallocarray(series->samples, capacity, sizeof *samples);
    if (samples)
        series->samples = samples;
    free(series->scratch);
    series->scratch = calloc(capacity, sizeof *series->scratch);
    if (!samples || !series->scratch)
        return fail_because(CAUSE_NO_RESOURCES, STATUS_INPUT, "out of memory for samples");

    series->capacity = capacity;
    return STATUS_OK;
}

int series_add(struct series *series, double ns) {
    if (series->count == series->capacity)
        TRY(grow(series));
    series->samples[series->count++] = (struct sample){.ns = ns};
    return STATUS_OK;
}

void series_keep_last(struct series *series, size_t count) {
    if (count < series->count) {
        memmove(series->samples, series->samples + series->count - count,
                count * sizeof *series->samples);
        series->count = count;
    }
    series->spent_ns = 0;
}

// Leaves those samples sorted in the scratch space.
struct estimate series_estimate_range(struct series *series, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        series->scratch[i - first] = series->samples[i].ns;
    statistics_sort(series->scratch, end - first);

    size_t count = end - first;
    const double *sorted = series->scratch;
    double groups_ns =
        fmax(GROUPS_SHARE * sorted[count / 2], sorted[3 * count / 4] - sorted[count / 4]);
    series->reach_ns = series->step_ns ? fmax(series->step_ns, fmin(groups_ns, GROUPS_NS)) : 0;
    return estimate_stepped_median(series->scratch, count, series->reach_ns);
}

struct estimate series_estimate(struct series *series) {
    return series_estimate_range(series, series->warm_up_count, series->count);
}

struct halves {
    size_t middle;
    struct estimate older, newer;
};

// Of the samples after the warm-up. False if there are too few.
static bool estimate_halves(struct series *series, struct halves *halves) {
    halves->middle = (series->warm_up_count + series->count) / 2;
    if (halves->middle - series->warm_up_count < MIN_SAMPLES_IN_HALF)
        return false;

    halves->older = series_estimate_range(series, series->warm_up_count, halves->middle);
    halves->newer = series_estimate_range(series, halves->middle, series->count);
    return true;
}

// Compares the older half of the samples with the newer. If their intervals do not overlap and
// their medians differ by more than the tolerance, the times are still moving: the older half then
// becomes warm-up, and the result is true.
static bool drop_warm_up(struct series *series, double tolerance_ns) {
    struct halves halves;
    if (!estimate_halves(series, &halves))
        return false;

    struct estimate older = halves.older, newer = halves.newer;
    if (!estimates_apart(older, newer) || fabs(older.median - newer.median) <= tolerance_ns)
        return false;

    series->warm_up_count = halves.middle;
    return true;
}

double series_tolerance_ns(const struct series_goal *goal, double median_ns) {
    return fmax(goal->precision * median_ns, goal->precision_ns);
}

bool series_lacks_step_samples(const struct series *series, const struct series_goal *goal) {
    return series->count - series->warm_up_count < goal->step_samples &&
           series->spent_ns < goal->step_patience_ns;
}

// Sampling may stop once the times have stopped moving and the median's interval is tight enough.
// The goal eases as time passes: see `patience_ns` and `budget_ns`.
enum timing_outcome series_decide(struct series *series, const struct series_goal *goal) {
    bool out_of_budget = series->spent_ns >= goal->budget_ns || series->count >= MAX_SAMPLES;
    // Looking only as the count grows by an eighth keeps the sorting cheap. A slow trend would look
    // flat in a short run of samples, so as many must count as have been set aside.
    size_t due = MAX(series->checked + series->checked / 8, 2 * series->warm_up_count);
    if (series->count < MIN_SAMPLES || (!out_of_budget && series->count < due))
        return TIMING_NONE;
    series->checked = series->count;

    double tolerance_ns = series_tolerance_ns(goal, series_estimate(series).median);
    if (series->reach_ns > series->step_ns)
        tolerance_ns = fmax(tolerance_ns, goal->reach_precision * series->reach_ns);
    size_t min_samples = goal->min_samples;
    if (series->spent_ns >= goal->patience_ns) {
        min_samples /= 2;
        if (series->count >= 2 * goal->min_samples)
            tolerance_ns *= 2;
    }

    bool moving = drop_warm_up(series, tolerance_ns);
    series->estimate = series_estimate(series);
    bool tight = !moving && series->estimate.high - series->estimate.low <= 2 * tolerance_ns;
    bool enough = series->count - series->warm_up_count >= min_samples &&
                  !series_lacks_step_samples(series, goal);
    if (tight && (out_of_budget || enough))
        return TIMING_SETTLED;
    return out_of_budget ? TIMING_NOISY : TIMING_NONE;
}

// The middle quantile is the estimated median, which may lie between the timer's steps. The others
// are held to their own side of it, so that they still rise.
static void fill_quantiles(const double *sorted, size_t count, double median_ns, double overhead_ns,
                           struct timing *timing) {
    enum { MIDDLE = TIMING_QUANTILES / 2 };
    for (int i = 0; i < TIMING_QUANTILES; i++) {
        double ns = statistics_quantile(sorted, count, i / (TIMING_QUANTILES - 1.0));
        if (i < MIDDLE)
            ns = fmin(ns, median_ns);
        else if (i > MIDDLE)
            ns = fmax(ns, median_ns);
        else
            ns = median_ns;
        timing->quantiles_ns[i] = (float)fmax(ns - overhead_ns, 0);
    }
}

// How far the later half of the samples lies from the earlier, beyond what chance explains.
static double wander_ns(struct series *series) {
    struct halves halves;
    if (!estimate_halves(series, &halves))
        return 0;

    struct estimate older = halves.older, newer = halves.newer;
    double chance_ns = hypot(older.high - older.low, newer.high - newer.low) / 4;
    return fmax(fabs(older.median - newer.median) - chance_ns, 0);
}

static double median_host_ns(struct series *series) {
    size_t count = series->count - series->warm_up_count;
    for (size_t i = 0; i < count; i++)
        series->scratch[i] = series->samples[series->warm_up_count + i].host_ns;
    return estimate_median(series->scratch, count).median;
}

void series_summarise(struct series *series, struct estimate overhead, struct timing *timing) {
    timing->drift_ns = wander_ns(series);
    timing->host_ns = median_host_ns(series);

    size_t count = series->count - series->warm_up_count;
    struct estimate raw = series_estimate(series);
    double median = fmax(raw.median - overhead.median, 0);

    // These errors are independent of each other and of the sampling's, so their squares add up.
    double other_errors = hypot(PLACEMENT_SHARE * median, (overhead.high - overhead.low) / 2);
    timing->median_ns = median;
    timing->ci_low_ns = fmax(median - hypot(raw.median - raw.low, other_errors), 0);
    timing->ci_high_ns = median + hypot(raw.high - raw.median, other_errors);

    timing->samples = (int32_t)count;
    timing->throttled = 0;
    double total_ns = 0;
    for (size_t i = series->warm_up_count; i < series->count; i++) {
        if (series->samples[i].throttled)
            timing->throttled++;
        total_ns += series->samples[i].ns;
    }
    timing->mean_ns = fmax(total_ns / (double)count - overhead.median, 0);

    fill_quantiles(series->scratch, count, raw.median, overhead.median, timing);
}

void series_clear(struct series *series) {
    free(series->samples);
    free(series->scratch);
    *series = (struct series){.step_ns = series->step_ns};
}
