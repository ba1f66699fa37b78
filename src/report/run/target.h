// The part of a run that a "what if" names: a kernel, an operator, a line or a range.
#pragma once

#include "report/coverage.h"
#include "report/run/run.h"

enum target_kind { TARGET_KERNEL, TARGET_OPERATOR, TARGET_LINE, TARGET_RANGE, TARGET_KIND_COUNT };

// TARGET_KIND_COUNT for an unknown word.
enum target_kind target_kind_named(const char *word, size_t length);
// The table that lists the names of that kind.
const char *target_table(enum target_kind kind);

struct target {
    const struct run *run;
    enum target_kind kind;
    const char *name;
    bool *sites;  // that match: of kernels, or of ranges
    bool *frames; // whose stack holds the operator or line
    // For each group of threads, an stb_ds array of the ranges that cover it, joined and in order.
    struct coverage coverage;
    struct span **covered;
};

#define AUTO_TARGET __attribute__((cleanup(target_clear)))

// The name may be a glob, and must outlast the target. A line's is FILE:N.
struct target target_of(const struct run *run, enum target_kind kind, const char *name);
void target_clear(struct target *target);

// Whether a call or a piece of work belongs to it.
bool target_holds(const struct target *target, const struct span *span);
// How much of an EDGE_HOST does. Ranges hold host code, and so do lines that were sampled.
int64_t target_host_ns(const struct target *target, const struct edge *edge);
