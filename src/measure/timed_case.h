// One case while it is being measured: how each of its samples is taken, and what it has shown.
#pragma once

#include "measure/sampler.h"
#include "measure/series.h"

// What the cases of one measurement share.
struct timing_setup {
    struct sampler *sampler;
    const struct timing_options *options;
    bool all_streams;                  // since some case's work goes to other streams
    bool padded;                       // see timer.h
    const struct timed_case *in_cache; // the case that ran last
};

// How the host's share is kept out of a case's samples. Each falls back to the next.
enum gating { GATING_ONE_GATE, GATING_RELAYS, GATING_NONE };

// Starts as all zeros but for the first three members.
struct timed_case {
    size_t index; // among the cases
    const struct timing_case *work;
    struct timing *timing;
    struct series series;

    enum timing_outcome outcome;
    enum gating gating;
    int64_t calls;   // of its launch callback
    int64_t host_ns; // of its last launch that the gate did not hold up; 0 before the first
    double last_ns;
    int expiries;    // of the gate, in a row
    size_t labelled; // samples whose throttling is known
};

// The plan for a sample of the case, or of the empty kernel for NULL. `taken` counts those before
// it.
struct sample_plan timed_case_plan(const struct timing_setup *setup, const struct timed_case *timed,
                                   size_t taken);

// What an empty kernel would read: a short spin is timed, and its length taken off.
int timed_case_sample_empty(const struct timing_setup *setup, size_t taken,
                            struct sample_result *result);

// Each of these gives the case its outcome if its launch fails. The status is then 0 only if it was
// refused, so that the others can go on.

// Takes a sample, and does not keep it.
int timed_case_launch(struct timing_setup *setup, struct timed_case *timed,
                      const struct sample_plan *plan, struct sample_result *result);
// Launches it untimed, if its next sample needs that.
int timed_case_prime(struct timing_setup *setup, struct timed_case *timed);
// Adds one sample to its series, unless the gate gave up.
int timed_case_sample(struct timing_setup *setup, struct timed_case *timed);

// Whether it has been called as often as the options say.
bool timed_case_is_spent(const struct timing_setup *setup, const struct timed_case *timed);
