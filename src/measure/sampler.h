// Takes single samples on the GPU: flush, gate, event, work, pad, event. The engine decides how
// many.
#pragma once

#include "measure/engine.h"
#include "measure/relay.h"
#include "measure/timer.h"

enum { EMPTY_CHAIN_LENGTH = 128 };
// What a process learns about each GPU is kept in arrays of this length.
enum { MAX_DEVICES = 64 };

struct sampler {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction empty, flush, count_cycles, spin;
    struct gate gate;
    CUevent start, end, joined;
    CUgraphExec chain; // empty kernels, one after another
    CUdeviceptr flush_lines;
    unsigned flush_blocks;
    uint32_t full_clock_khz;
    bool can_overlap; // a kernel may be launched before the one ahead of it has ended
    struct timer timer;
    unsigned short random[3];
    double relay_ns; // what a relay takes beyond its wait; 0 until it is known
    bool stuck;      // work that timed out is still running
};

// How one sample is taken.
struct sample_plan {
    CUstream stream;
    bool flush;
    int64_t gate_ns;  // the longest that the gate waits for the host; 0 for no gate
    int64_t limit_ns; // the longest that the host waits for the GPU; 0 for no limit
    double pad_ns;    // 0 for no pad
    bool shifted;     // see timer.h
    bool all_streams; // of the context are held by the gate, and waited for
    enum relay_job relay;
};

struct sample_result {
    enum timing_outcome failure; // TIMING_NONE if there was none
    double ns;                   // between the events, less the pad and the relays
    int64_t host_ns;             // that the launch callback took
    bool gate_expired;
    bool queue_was_full; // for RELAY_TEST_QUEUE
};

// Starts from all zeros, and needs sampler_destroy() even if it fails.
int sampler_create(struct sampler *sampler);
void sampler_destroy(struct sampler *sampler);

// Makes room for flushing, once.
int sampler_prepare_flush(struct sampler *sampler);
int sampler_flush(struct sampler *sampler, CUstream stream);

// Returns when the work has ended. If the status is not 0, `result->failure` says what happened.
int sampler_take(struct sampler *sampler, const struct timing_case *work,
                 const struct sample_plan *plan, struct sample_result *result);

// Launches one empty kernel. The argument is the sampler.
timing_work sampler_launch_empty;

// Launches a kernel that spins for that long.
int sampler_spin(const struct sampler *sampler, CUstream stream, double ns);

// Whether samples can cover all streams. That takes a driver for CUDA 12.5, and no other work in
// the context that goes on and on.
bool sampler_can_join_streams(struct sampler *sampler);

// Measures `relay_ns`, once.
int sampler_prepare_relays(struct sampler *sampler, CUstream stream);

// An empty kernel's own duration: its share of a long chain, which no event interrupts.
int sampler_time_empty(struct sampler *sampler, CUstream stream, double *ns);

// A graph of `length` empty kernels, one after another, which the caller destroys.
int sampler_create_chain(const struct sampler *sampler, int length, CUgraphExec *chain);
