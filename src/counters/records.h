// What is counted and sampled for each machine instruction, and how a worker sends it.
#pragma once

#include "base/gpu_sizes.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Each is a total over one launch.
enum instruction_count {
    COUNT_RUNS,     // by a warp
    COUNT_LANES,    // threads of those warps that had not branched away
    COUNT_LANES_ON, // of those, the ones whose predicate was true
    COUNT_SHARED_WAVEFRONTS,
    COUNT_SHARED_IDEAL,
    COUNT_GLOBAL_SECTORS,
    COUNT_GLOBAL_IDEAL,
    COUNT_GLOBAL_LINES, // cache lines of 128 bytes, which L1 looks up one by one
    COUNT_LOCAL_SECTORS,
    COUNT_REQUESTS, // runs of a memory access in which some lane took part
    // The longest queue of global atomics that it is part of in L2, in updates of one address.
    COUNT_HOTTEST_ADDRESS,
    INSTRUCTION_COUNTS,
};

// What a warp was doing when it was sampled. The comments give NVIDIA's names.
enum stall {
    STALL_ISSUING,       // selected
    STALL_NOT_SELECTED,  // not_selected
    STALL_DEPENDENCY,    // wait
    STALL_PIPE,          // math_pipe_throttle, dispatch_stall
    STALL_MEMORY,        // long_scoreboard
    STALL_ON_CHIP,       // short_scoreboard
    STALL_MEMORY_QUEUE,  // lg_throttle
    STALL_ON_CHIP_QUEUE, // mio_throttle
    STALL_TEXTURE_QUEUE, // tex_throttle
    STALL_CONSTANT,      // imc_miss
    STALL_BARRIER,       // barrier
    STALL_FENCE,         // membar
    STALL_BRANCH,        // branch_resolving
    STALL_FETCH,         // no_instructions
    STALL_TENSOR,        // gmma, warpgroup_arrive
    STALL_DRAIN,         // drain
    STALL_SLEEP,         // sleeping
    STALL_OTHER,
    STALLS,
};

struct instruction_record {
    uint64_t offset; // in its function
    int64_t counts[INSTRUCTION_COUNTS];
    int64_t samples[STALLS];
};

// An instruction may have several records, which add up.
void record_write(FILE *reply, const char *function, const struct instruction_record *record);
// Moves `*at` past the next record. False if no whole one is left. `*function` points into the
// reply.
bool record_read(const char **at, const char *end, const char **function,
                 struct instruction_record *record);
