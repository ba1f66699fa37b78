// What warps wait for. A sample names the instruction that a warp could not yet run, which is
// seldom the one to blame.
#pragma once

#include "explain/evidence.h"

// Sets each instruction's `charged`: the samples of warps that were waiting for it.
void stalls_charge(struct evidence *evidence);

// The sum of such samples.
double stalls_total(const double samples[STALLS]);
// Over all instructions.
double stalls_in_kernel(const struct evidence *evidence);
double stalls_share(const struct evidence *evidence, enum stall stall);

// What a warp waits for, in plain words, if the stall is charged to an instruction of that kind.
const char *stall_words(enum stall stall, enum opcode_kind kind);
