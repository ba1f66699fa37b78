// A model of a kernel's time, which says what a change would save.
//
// A kernel is no faster than its busiest resource, nor than its warps can work through their
// latencies. The model takes a smooth maximum of those times. What that leaves unexplained of the
// measured time is put down to the instructions at which warps were seen to wait.
#pragma once

#include "explain/demand.h"

// Warps come and go, so an SM holds fewer than it could, and some SMs always end a little early.
#define USUAL_OCCUPANCY 0.85
#define USUAL_BALANCE 0.97
// A resource is the limit from this share of what kernels can reach.
#define FULL_USE 0.7

// The kernel as it is, or as a fix would make it.
struct scenario {
    struct demand total;
    double warps;       // on the whole GPU at once, on average
    double balance;     // the mean time for which an SM is in use, over the longest
    double at_barriers; // the share of those warps that wait at a barrier
    double unexplained_ns;
};

struct model {
    const struct evidence *evidence;
    struct work *work;            // for each instruction
    double correction[RESOURCES]; // what was measured, over what demand_of() gives
    double samples;               // in all
    double possible_warps;        // that the GPU could hold of this kernel
    double body_ns;               // the measured time, less that of starting and ending
    struct scenario now;
};

// The evidence must have COUNT_RUNS, if only as estimates. False if it is too thin, and then there
// is nothing to clear.
bool model_fit(const struct evidence *evidence, struct model *model);
void model_clear(struct model *model);

// Whether starting and ending the kernel is much of its time.
bool model_is_short(const struct model *model);

// An instruction that waits in a full queue is not to blame for that. This moves such samples, in
// `charged`, to the instructions that fill the queue.
void model_charge_queues(const struct model *model, struct instruction *instructions);

// What the instruction asks for, as corrected.
struct demand model_demand(const struct model *model, const struct instruction *instruction);
const struct work *model_work(const struct model *model, const struct instruction *instruction);

// Has the instruction do other work in the scenario. It may be called once for each instruction.
void model_replace(const struct model *model, struct scenario *scenario,
                   const struct instruction *instruction, struct work work);
double model_saving_ns(const struct model *model, const struct scenario *scenario);

// How busy it is in the busiest SM, as a share of what kernels can reach.
double model_use(const struct model *model, enum resource resource);
enum resource model_busiest(const struct model *model);
// The same for the time that warps need by themselves.
double model_latency_share(const struct model *model);
