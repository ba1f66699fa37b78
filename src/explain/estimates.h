// What counters and samples would have told, worked out from the counts where there are none.
#pragma once

#include "explain/model.h"

// If some blocks or warps ran far more instructions than others, this sets the scenario's `balance`
// and `warps` by playing the launch through. Its `total` must be there.
void estimate_spread(const struct evidence *evidence, struct scenario *now);

// The share of their time that warps wait at a barrier for the longest warp of their block.
double estimate_at_barriers(const struct evidence *evidence);

// Sets each instruction's `charged` to its likely share of the time, in place of samples.
void estimate_charges(const struct model *model, struct instruction *instructions);
