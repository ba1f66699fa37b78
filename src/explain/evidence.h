// All that was measured of one kernel. Sources fill it in; what judges it needs nothing else, and
// no GPU.
#pragma once

#include "base/shape.h"
#include "counters/records.h"
#include "cubin/line_table.h"
#include "cubin/occupancy.h"
#include "cubin/opcodes.h"
#include "explain/metrics.h"
#include "gpu/peaks.h"
#include "watch/count.h"

struct instruction {
    const char *function; // the symbol that its section is named after
    uint64_t offset;      // in that section
    unsigned char code[INSTRUCTION_BYTES];
    enum opcode_kind kind;
    struct source_place place;
    char *text; // as a disassembler prints it; or NULL

    int64_t counts[INSTRUCTION_COUNTS];
    int64_t samples[STALLS]; // of warps that were about to run it
    double charged[STALLS];  // of warps that were waiting for it: see stalls.h
};

struct evidence {
    double median_ns;
    bool hot_cache; // L2 was not emptied before each launch
    struct shape shape;
    int architecture; // of the GPU
    struct peaks peaks;
    struct occupancy occupancy;
    int registers;
    double memory_bytes;              // of all the buffers that it was given; 0 if unknown
    double read_bytes, written_bytes; // of global memory, each byte counted once; 0 if unknown

    // Every instruction of the kernel in order, and then those of each function that it called.
    struct instruction *instructions; // stb_ds array
    unsigned known_counts; // a bit for each instruction_count that a source has filled in
    bool sampled;
    struct metric_value *values; // stb_ds array: the usual metrics, then the user's; or NULL

    // These come from watching the accesses.
    bool watched;
    double counted_share;      // below 1 if the counts were scaled up from part of the launch
    struct block_work *blocks; // stb_ds array; NULL unless COUNT_RUNS is known

    struct code_index *code; // finds instructions; NULL if the evidence was not made from a cubin
};

// Lists the kernel's instructions. The cubin must outlive the evidence.
void evidence_open(struct evidence *evidence, const struct cubin *cubin, const char *symbol);
void evidence_clear(struct evidence *evidence);

// NULL if the cubin has no such instruction. It is valid until the next call.
struct instruction *evidence_instruction(struct evidence *evidence, const char *function,
                                         uint64_t offset);
// Adds what a worker wrote with record_write(). It passes over the records of other code.
void evidence_add_records(struct evidence *evidence, const char *reply, size_t bytes);

static inline bool evidence_knows(const struct evidence *evidence, enum instruction_count count) {
    return evidence->known_counts >> count & 1;
}

// Over all instructions.
double evidence_total(const struct evidence *evidence, enum instruction_count count);
// The traits of those instructions that ran, as in cubin/traits.h.
unsigned evidence_traits(const struct evidence *evidence);
// Whether an instruction of that kind ran.
bool evidence_ran(const struct evidence *evidence, enum opcode_kind kind);
// How many times its blocks fill the GPU. NaN if that is unknown.
double evidence_waves(const struct evidence *evidence);

double evidence_block_warps(const struct evidence *evidence);
// NaN if it is unknown.
double evidence_metric(const struct evidence *evidence, enum usual_metric metric);
