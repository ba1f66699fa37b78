// The one timing engine. It takes samples of several cases in turn, each behind a gate and between
// two events, until every median is known well enough. docs/timing.md explains the method.
#pragma once

#include "gpu/driver.h"
#include "measure/timing.h"

#include <stddef.h>

// Queues work on the stream and returns a status.
typedef int timing_work(CUstream stream, void *argument);

struct timing_case {
    timing_work *launch;
    timing_work *restore; // may be NULL; runs before every launch, outside the timed span
    void *argument;
};

enum { MIN_FIXED_CALLS = 12 };

// All zeros gives the defaults.
struct timing_options {
    enum cache_mode cache;
    CUstream stream;
    // A coarse timing, for sorting many cases: as few as three samples, to about 2%.
    bool coarse;
    // Stops sampling a case once it is clearly slower than the best here, or than `to_beat_ns`.
    bool race;
    double to_beat_ns;
    double precision;  // half the interval's width as a fraction of the median, at which to stop
    int64_t budget_ns; // for each case, after which a wide interval is accepted
    int64_t limit_ns;  // for one launch, after which it has timed out; 0 sets none
    bool any_stream;   // the work may go to other streams than `stream`
    // Each case is launched exactly this often, in an order that is the same in every process. It
    // is MIN_FIXED_CALLS at least, or 0 for as often as is needed.
    int64_t calls;
    // Afterwards each case runs in a loop for this long, which gives its `sustained` figures.
    int64_t sustain_ns;
    // Called before each sample with the case's index. A status other than 0 ends the measurement,
    // and engine_time() returns it.
    int (*before_sample)(size_t index, void *argument);
    void *argument;
};

// An engine belongs to the context that was current when it was opened, which must be current in
// every call, and serves one thread at a time. It holds twice the L2 cache's size of GPU memory
// from its first cold measurement on.
struct engine;

int engine_open(struct engine **engine);
// Takes NULL. Does not wait for work that has timed out.
void engine_close(struct engine *engine);

// The sampler that the engine owns, for those who take single samples of their own.
struct sampler *engine_sampler(struct engine *engine);

// Queues what a cold sample starts with: a kernel that fills L2 with clean lines of other data.
int engine_flush(struct engine *engine, CUstream stream);

// Fills one timing for each case, from fresh samples. A case that is refused costs only its own
// result. One that faults or times out ends the measurement with STATUS_SUBJECT: its outcome names
// it, and the others are left at TIMING_NONE.
int engine_time(struct engine *engine, const struct timing_case *cases, size_t count,
                const struct timing_options *options, struct timing *timings);
