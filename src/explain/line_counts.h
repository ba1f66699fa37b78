// The evidence of instructions, added up by source line.
#pragma once

#include "explain/evidence.h"

enum memory_space { SPACE_SHARED, SPACE_GLOBAL, MEMORY_SPACES };

// The traffic of those instructions that move clearly more than they need: wavefronts for shared
// memory, and sectors for global.
struct excess_traffic {
    int64_t actual, ideal;
    const struct instruction *worst; // by its ratio of the two
    double worst_factor;
};

static inline int64_t excess_wasted(const struct excess_traffic *excess) {
    return excess->actual - excess->ideal;
}

// Of one source line, or of one instruction that has no line.
struct line_counts {
    struct source_place place;
    const struct instruction *hottest; // NULL for a line without code
    int64_t counts[INSTRUCTION_COUNTS];
    double samples; // that are charged to it
    double runs_of_kind[OPCODE_KINDS], samples_of_kind[OPCODE_KINDS];
    double charged[STALLS];
    const struct instruction *most_charged[STALLS];
    bool divides; // integers, by a value that the compiler did not know
    struct excess_traffic excess[MEMORY_SPACES];
};

struct line_counts line_counts_of(const struct instruction *instruction);

// One for each line that has code, in order of file and line. Instructions without a line come
// last. The caller frees the stb_ds array, which points into the evidence.
struct line_counts *line_counts_list(const struct evidence *evidence);

// The one in that list which the instruction counts for.
const struct line_counts *line_counts_find(const struct line_counts *lines,
                                           const struct instruction *instruction);

// What most of its samples wait for, in plain words; NULL if it has none.
const char *line_counts_stall(const struct line_counts *line);

// All of the line's wavefronts or sectors.
int64_t line_counts_traffic(const struct line_counts *line, enum memory_space space);
