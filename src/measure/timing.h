// How long one piece of GPU work takes. Plain data, so that it can cross from a worker process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cache_mode { CACHE_COLD, CACHE_HOT };
// For an option's choices, in the order of the modes.
#define CACHE_MODES "cold|hot"

static inline const char *cache_mode_name(enum cache_mode mode) {
    return mode == CACHE_HOT ? "hot" : "cold";
}

enum timing_outcome {
    TIMING_NONE,     // no result: the measurement ended before this case had one
    TIMING_SETTLED,  // the interval is as tight as was asked
    TIMING_NOISY,    // time ran out first, and the interval says how wide it stayed
    TIMING_DROPPED,  // clearly slower than the leader of a race, so it has few samples
    TIMING_REFUSED,  // its callback failed; the context is still good
    TIMING_FAULTED,  // it faulted on the GPU; the context is lost
    TIMING_TIMED_OUT // it is still running on the GPU; only the end of the process stops it
};

enum { TIMING_QUANTILES = 33, TIMING_REASON_BYTES = 256 };

struct timing {
    enum timing_outcome outcome;
    // The work's own duration, without the timer's overhead. The interval holds the median with 95%
    // confidence, and also covers the timer's resolution and drift.
    double median_ns, ci_low_ns, ci_high_ns;
    double mean_ns;
    int32_t samples;
    int32_t throttled; // samples taken while the GPU held its clocks down; -1 if unknown
    bool ungated;      // the work waits for the GPU itself, so the time includes the host's share
    bool contended;    // other work had the GPU between samples, and may have cut into long ones
    float quantiles_ns[TIMING_QUANTILES]; // evenly from the fastest sample to the slowest
    char reason[TIMING_REASON_BYTES];     // why it was refused, faulted or timed out
};

static inline bool timing_known(const struct timing *timing) {
    return timing->samples > 0;
}

// Whether `a` is faster than `b` beyond doubt. If neither is, the two are tied.
static inline bool timing_beats(const struct timing *a, const struct timing *b) {
    return a->ci_high_ns < b->ci_low_ns;
}
