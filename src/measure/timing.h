// How long one piece of GPU work takes. Plain data, so that it can cross from a worker process.
#pragma once

#include <math.h>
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

// How the work runs in a long loop, once power and heat have had their say. All zeros if that was
// not measured.
struct sustained {
    double median_ns, ci_low_ns, ci_high_ns;
    double watts, joules; // of the whole GPU, and for each launch; NaN if they are not known
};

struct timing {
    enum timing_outcome outcome;
    // The work's own duration, without the timer's overhead. The interval holds the median with 95%
    // confidence, and also covers the timer's own errors.
    double median_ns, ci_low_ns, ci_high_ns;
    double mean_ns;
    double drift_ns;  // how far the time moved while it was measured, or the clock would move it
    double host_ns;   // that one call of the work takes on the host; 0 if that is not known
    double clock_khz; // of the SMs, as measured before it; 0 if that is not known
    struct sustained sustained;
    int32_t samples;
    int32_t throttled; // samples taken while the GPU held its clocks down; -1 if unknown
    bool ungated;      // the work waits for the GPU itself, so the time includes the host's share
    bool contended;    // other work had the GPU between samples, and may have cut into long ones
    bool idle;         // it is far shorter than an empty kernel, so nothing was queued
    float quantiles_ns[TIMING_QUANTILES]; // evenly from the fastest sample to the slowest
    char reason[TIMING_REASON_BYTES];     // why it was refused, faulted or timed out
};

static inline bool timing_known(const struct timing *timing) {
    return timing->samples > 0;
}

// All NaN if it was not measured.
static inline struct sustained timing_sustained(const struct timing *timing) {
    return timing->sustained.median_ns ? timing->sustained
                                       : (struct sustained){NAN, NAN, NAN, NAN, NAN};
}

// Whether a long loop gives another time than the short burst of samples did.
static inline bool timing_changes_in_loop(const struct timing *timing) {
    const double margin = 1.02;
    const struct sustained *loop = &timing->sustained;
    return loop->median_ns && (loop->ci_low_ns > margin * timing->ci_high_ns ||
                               margin * loop->ci_high_ns < timing->ci_low_ns);
}

// Whether `a` is faster than `b` beyond doubt. If neither is, the two are tied.
static inline bool timing_beats(const struct timing *a, const struct timing *b) {
    return a->ci_high_ns < b->ci_low_ns;
}
