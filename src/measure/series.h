// The samples of one case, and the rules that say when warm-up is over and when they are enough.
// Nothing here touches a GPU.
#pragma once

#include "measure/statistics.h"
#include "measure/timing.h"

// When to stop sampling.
struct series_goal {
    size_t min_samples;
    double precision;       // half the interval's width, as a fraction of the median
    double precision_ns;    // or as a time, whichever is more
    double reach_precision; // or as a part of the reach, where that is more than a step
    // After this long, half of `min_samples` will do. With twice `min_samples`, so will an interval
    // of twice the width.
    int64_t patience_ns;
    int64_t budget_ns; // after this long, any interval will do
    // A coarse timer's roundings take this many samples to average out, unless that takes longer.
    size_t step_samples;
    int64_t step_patience_ns;
};

// Half the width of the interval that the goal asks for.
double series_tolerance_ns(const struct series_goal *goal, double median_ns);

struct sample {
    double ns, host_ns;
    bool throttled;
};

// Starts as all zeros but for `step_ns`. The caller adds to `spent_ns`.
struct series {
    double step_ns;  // in which the GPU's timer moves; 0 for the host's
    double reach_ns; // over which the last estimate spread each sample, to either side
    struct sample *samples;
    double *scratch;
    size_t count, capacity;
    size_t warm_up_count; // of samples at the start that are left out
    size_t checked;       // the count when series_decide() last looked at the samples
    int64_t spent_ns;
    struct estimate estimate; // as of then
};

int series_add(struct series *series, double ns);

// For a series without a warm-up. The time spent starts anew.
void series_keep_last(struct series *series, size_t count);

// Decides whether there are enough samples: TIMING_NONE while more are needed. Sets the older half
// aside as warm-up whenever it disagrees with the newer.
enum timing_outcome series_decide(struct series *series, const struct series_goal *goal);

// Of the samples after the warm-up, of which there must be at least one.
struct estimate series_estimate(struct series *series);
// Of the samples from `first` up to `end`.
struct estimate series_estimate_range(struct series *series, size_t first, size_t end);

// Whether a coarse timer calls for more samples.
bool series_lacks_step_samples(const struct series *series, const struct series_goal *goal);

// Fills in the figures, less `overhead`.
void series_summarise(struct series *series, struct estimate overhead, struct timing *timing);

// Keeps `step_ns`.
void series_clear(struct series *series);
