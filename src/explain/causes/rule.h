// What the rules share. A rule looks for one fault, has the model make the fix, and says what that
// saves. The files beside this one define the rules that judge.c lists.
#pragma once

#include "explain/diagnosis.h"
#include "explain/line_counts.h"
#include "explain/model.h"

// A fix that saves less of the kernel's time is not worth a word.
#define MIN_SAVED_SHARE 0.08

// What a rule is given.
struct inquiry {
    const struct evidence *evidence;
    const struct model *model;
    const struct line_counts *lines;   // stb_ds array
    const struct instruction *hottest; // of the line that takes most time
};

// Gives a diagnosis whose `problem` is NULL if the kernel does not have the fault.
typedef struct diagnosis cause_rule(const struct inquiry *inquiry);

cause_rule find_uncoalesced, find_bank_conflict, find_local_memory, find_constant_memory,
    find_texture, find_atomics, find_double_precision, find_divergence, find_small_blocks,
    find_barrier, find_uneven_spread;
// What limits the kernel, whether or not it is a fault.
cause_rule find_limit;
// Bank conflicts or uncoalesced accesses, which need only the counts of loads and stores.
struct diagnosis find_waste_without_model(const struct evidence *evidence,
                                          const struct line_counts *lines, enum memory_space space);

// A fix in the making.
struct trial_fix {
    const struct inquiry *inquiry;
    struct scenario scenario;
    const struct instruction *at; // of those that it changes, the one that costs most; or NULL
    double at_cost;
};

struct trial_fix fix_begin(const struct inquiry *inquiry);
void fix_replace(struct trial_fix *fix, const struct instruction *instruction, struct work work);
void fix_scale(struct trial_fix *fix, const struct instruction *instruction, double factor);

// With its place and its saving, but no text. A fix that changed no instruction is placed where the
// time goes.
struct diagnosis fix_diagnosis(const struct trial_fix *fix, enum slow_cause cause);

// The line that the instruction is on.
const struct line_counts *inquiry_line(const struct inquiry *inquiry,
                                       const struct instruction *instruction);
// Runs of instructions of that kind.
double inquiry_runs(const struct inquiry *inquiry, enum opcode_kind kind);
