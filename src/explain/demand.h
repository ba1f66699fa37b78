// What an instruction asks of each part of the GPU, worked out from its counts.
#pragma once

#include "explain/evidence.h"

enum resource {
    // Each SM has its own.
    RESOURCE_ISSUE, // the schedulers, which start every instruction
    RESOURCE_INTEGER,
    RESOURCE_MULTIPLY, // of integers
    RESOURCE_FLOAT,
    RESOURCE_DOUBLE,
    RESOURCE_SPECIAL,
    RESOURCE_TENSOR,
    RESOURCE_L1, // with shared memory
    RESOURCE_CONSTANT,
    RESOURCE_TEXTURE,
    SM_RESOURCES,
    // All SMs share these.
    RESOURCE_L2_READS = SM_RESOURCES,
    RESOURCE_L2_WRITES, // and the requests for reads
    RESOURCE_ATOMICS,
    RESOURCE_DRAM,
    RESOURCE_BLOCKS, // what starts them
    RESOURCES,
};

enum { SCHEDULERS = 4 }; // of an SM

// Cycles until a result is there.
enum { ON_CHIP_CYCLES = 25, L1_CYCLES = 35, L2_CYCLES = 280, DRAM_CYCLES = 750 };

// One instruction over a whole launch, as it is or as a fix would make it.
struct work {
    enum opcode_kind kind;
    double runs;
    double wavefronts;
    double sectors, cache_lines; // of global or local memory
    double cycles;               // from each run to the warp's next instruction
    double waiting; // cycles for which each run holds its warp up, on a GPU that is otherwise idle
};

struct demand {
    double busy_ns[RESOURCES]; // if it were spread evenly over the SMs
    double warp_ns;            // of all the warps that run it or wait for it, with no queues
    double bytes;              // of global and local memory
};

// Gives an array with one for each instruction, which the caller frees.
struct work *work_list(const struct evidence *evidence);
// The same work, done `factor` times as often.
struct work work_scaled(struct work work, double factor);

// It leaves DRAM and blocks out: they belong to the kernel as a whole.
struct demand demand_of(const struct work *work, const struct evidence *evidence);

static inline bool is_access(enum opcode_kind kind) {
    return kind >= OP_GLOBAL_LOAD && kind <= OP_LOCAL_STORE;
}
