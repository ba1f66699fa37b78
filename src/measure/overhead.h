// The overhead is what two events add to the time of the work between them. It is learnt from
// samples of an empty kernel, which are taken in the same rounds as the work's.
//
// After a flush, the overhead does not depend on the work's data. So a cold measurement that
// closely follows another takes over its samples of the empty kernel, for as long as new ones
// agree.
#pragma once

#include "measure/timed_case.h"

// Starts as all zeros, and lasts from one measurement to the next.
struct overhead {
    struct series empty;
    struct series aside; // earlier samples that did not fit the new ones
    double own_ns;       // the empty kernel's own duration

    size_t taken;      // samples in all
    size_t taken_over; // samples, from earlier measurements
    size_t delayed;    // of the others, those that had to wait for another process's turn

    // How and when the last measurement took its samples.
    enum cache_mode cache;
    CUstream stream;
    bool all_streams, padded;
    double clock_khz;
    int64_t good_until_ns;
};

// Makes sure of `own_ns`. A measurement starts with this, once the SMs' clock is known.
int overhead_time_empty(struct overhead *overhead, const struct timing_setup *setup);

// Keeps the samples that suit this measurement.
void overhead_begin(struct overhead *overhead, const struct timing_setup *setup,
                    const struct series_goal *goal);

// Takes the sample of this round, if it needs one. The first round always does.
int overhead_sample(struct overhead *overhead, const struct timing_setup *setup,
                    const struct series_goal *goal, size_t round);

// Takes more samples until the overhead is known to within `tolerance_ns`.
int overhead_finish(struct overhead *overhead, const struct timing_setup *setup,
                    const struct series_goal *goal, double tolerance_ns, struct estimate *estimate);

// Whether other processes had the GPU during most of this measurement.
bool overhead_saw_contention(const struct overhead *overhead);

void overhead_clear(struct overhead *overhead);
