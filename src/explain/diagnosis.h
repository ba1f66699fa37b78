// One reason why a kernel takes its time: where, what to change, and what that would save.
#pragma once

#include "explain/evidence.h"

// Each with its name in the tables. The names are in saved files: never change one.
#define CAUSES                                                                                     \
    X(UNKNOWN, "unknown")                                                                          \
    X(DRAM, "dram")                                                                                \
    X(L2, "l2")                                                                                    \
    X(L1, "l1")                                                                                    \
    X(UNCOALESCED, "uncoalesced")                                                                  \
    X(BANK_CONFLICT, "bank-conflict")                                                              \
    X(MEMORY_LATENCY, "memory-latency")                                                            \
    X(LOCAL_MEMORY, "local-memory")                                                                \
    X(CONSTANT_MEMORY, "constant-memory")                                                          \
    X(TEXTURE, "texture")                                                                          \
    X(ATOMICS, "atomics")                                                                          \
    X(DIVERGENCE, "divergence")                                                                    \
    X(SMALL_BLOCKS, "small-blocks")                                                                \
    X(BARRIER, "barrier")                                                                          \
    X(TAIL, "tail")                                                                                \
    X(IMBALANCE, "imbalance")                                                                      \
    X(SMALL_GRID, "small-grid")                                                                    \
    X(ARITHMETIC, "arithmetic")                                                                    \
    X(INTEGER, "integer")                                                                          \
    X(SPECIAL_FUNCTION, "special-function")                                                        \
    X(DOUBLE_PRECISION, "double-precision")                                                        \
    X(TENSOR, "tensor")                                                                            \
    X(LAUNCH, "launch")

#define X(id, name) SLOW_##id,
enum slow_cause { CAUSES SLOW_CAUSES };
#undef X

const char *cause_name(enum slow_cause cause);

struct diagnosis {
    enum slow_cause cause;
    const struct instruction *at; // where it is, or where the time goes; NULL if that is unknown
    double saving_ns;             // if the fix is made; NaN if that cannot be predicted
    bool at_limit;       // it is no fault, and so no finding: the kernel would have to do less
    char *problem, *fix; // whole sentences that name no place; the list owns them
};

void diagnosis_clear(struct diagnosis *diagnosis);
// For an stb_ds array.
void diagnoses_clear(struct diagnosis **list);

#define AUTO_DIAGNOSES __attribute__((cleanup(diagnoses_clear)))
