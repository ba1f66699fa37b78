// The samples of one case, and the rules that say when they are warm and when they are enough.
// Nothing here touches a GPU.
#pragma once

#include "measure/statistics.h"
#include "measure/timing.h"

// When to stop.
struct goal {
    size_t least_samples;
    double precision;    // half the interval's width, as a fraction of the median
    double precision_ns; // or as a time, whichever is more
    int64_t patience_ns; // then half the samples will do, or from twice as many, twice the width
    int64_t budget_ns;   // then any interval will do
};

double goal_tolerance_ns(const struct goal *goal, double median_ns);

struct sample {
    double ns;
    bool throttled;
};

// Starts as all zeros but for `step_ns`. The caller adds to `spent_ns`.
struct series {
    double step_ns; // in which the GPU's timer moves; 0 for the host's
    struct sample *samples;
    double *scratch;
    size_t count, capacity;
    size_t warm;    // the first sample that counts
    size_t checked; // the count at the last judgement
    int64_t spent_ns;
    struct estimate estimate; // as of the last judgement
};

int series_add(struct series *series, double ns);

// TIMING_NONE while more samples are needed. Sets the older half aside as warm-up whenever it
// disagrees with the newer.
enum timing_outcome series_judge(struct series *series, const struct goal *goal);

// Of the samples that count, of which there must be one.
struct estimate series_estimate(struct series *series);

// Fills in the figures, less `overhead`.
void series_summarise(struct series *series, struct estimate overhead, struct timing *timing);

// Keeps `step_ns`.
void series_clear(struct series *series);
