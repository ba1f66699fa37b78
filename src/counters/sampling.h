// Samples of what each warp is about to run and why it waits, through CUPTI's PC sampling. For a
// worker that has not called counters_start(), beside which it does not work.
#pragma once

#include "counters/records.h"

struct pc_sampler;

// Takes the GPU's counters for the current context, until the process ends. Each SM is sampled
// once in 2^`period_exponent` cycles.
int sampling_open(unsigned period_exponent, struct pc_sampler **sampler);

// On either side of launches that have been waited for. The reply is a list of records, which has
// those of every kernel that ran.
int sampling_begin(struct pc_sampler *sampler);
int sampling_end(struct pc_sampler *sampler, FILE *reply);
