// Counts what each instruction of a launch does, with no hardware counter: how often it runs, with
// how many lanes, and what its memory accesses cost. For a worker.
#pragma once

#include "watch/count_state.h"
#include "worker/launch.h"

struct counted_instruction {
    const char *function; // the symbol that its section is named after; the cubin's
    uint64_t offset;
    struct count_site site;
    uint64_t lanes;    // that came to it, over all of its runs
    uint64_t lanes_on; // those of them that its predicate let through
};

// In instructions that warps ran.
struct block_work {
    double total;
    double longest_warp; // in each stretch between barriers, added up
    double waiting;      // that warps could have run while they waited at barriers
};

// Its arrays are stb_ds arrays.
struct count_report {
    struct counted_instruction *instructions; // those that counted anything
    bool has_runs;                            // TALLY_WARPS and `blocks` are known
    struct block_work *blocks;                // in a large grid, each is the sum of several
    uint64_t sectors_read, sectors_written;   // distinct ones
    bool cut_short;
    uint64_t blocks_started; // roughly, if it was cut short
};

// Makes the kernel, and the functions that it may call, tell of their basic blocks. Without that
// only accesses are counted. It moves the cubin's functions apart, and must come before that is
// loaded.
void count_mark_blocks(const struct cubin *cubin, const char *symbol);

struct count_limits {
    int64_t limit_ns;   // after which the launch is cut short
    int64_t timeout_ns; // after which one that cannot be cut short ends the worker
    // Once this many blocks have started, they can stand for the rest, and this limit applies.
    uint32_t enough_blocks;
    int64_t brief_limit_ns;
};

// The launch must be ready, and sanitizer_ready() must have succeeded.
int count_launch(const struct launch *launch, struct count_limits limits,
                 struct count_report *report);
void count_report_clear(struct count_report *report);

#define AUTO_COUNT_REPORT __attribute__((cleanup(count_report_clear)))
