// What the host tells the device code that counts for a launch (count_patches.cu), and what that
// code records. Addresses are the device's.
#pragma once

#include "base/gpu_sizes.h"
#include "watch/stopper.h"

// What is added up for each instruction. A request is one warp's part in a memory access.
enum tally_kind {
    TALLY_WARPS, // that ran it
    TALLY_IDLE_LANES,
    TALLY_REQUESTS,
    TALLY_IDLE_REQUEST_LANES,
    TALLY_SHARED_WAVEFRONTS,
    TALLY_SHARED_IDEAL,
    TALLY_GLOBAL_SECTORS,
    TALLY_GLOBAL_IDEAL,
    TALLY_GLOBAL_LINES, // of 128 bytes, which L1 looks up one after another
    TALLY_LOCAL_SECTORS,
    TALLY_KINDS,
};

// The counts of one instruction.
struct count_site {
    unsigned long long tallies[TALLY_KINDS];
    uint32_t hottest_address; // see COUNT_HOTTEST_ADDRESS
};

// What the host knows of that instruction.
struct site_plan {
    uint32_t block_length : 28; // the instructions that a call there marks; 0 for none
    uint32_t form : 4;          // an enum access_form
};

// The kernel, or a function that it may call. It has a site for each instruction and trampoline.
struct counted_code {
    uint64_t pc;
    uint32_t first_site, sites;
};

enum {
    ATOMIC_BUCKET_BITS = 20,
    FOOTPRINT_WORDS = 1 << 22, // a bit for each sector of 4 GB, after which addresses wrap around
};

// Blocks add to one of several copies of the counts, so that few of them meet. Each copy of these
// has a cache line to itself.
struct count_shard {
    unsigned long long sectors_read, sectors_written; // distinct ones
    char padding[LINE_BYTES - 2 * sizeof(unsigned long long)];
};

// The instructions that a warp has run.
struct warp_work {
    uint32_t earlier, recent; // before and after its last barrier
    uint32_t barriers;        // that it has come to
};

// A block's time, in instructions: for each stretch between barriers, those of the warp with most.
// Warps read the time of the last barrier while they raise that of the next, so two take turns.
struct block_clock {
    uint32_t at_barrier[2];
};

struct count_state {
    struct watch_stopper stopper;

    // Set by the host.
    struct counted_code kernel;
    uint64_t functions; // struct counted_code, in rising order
    uint32_t function_count;
    uint32_t site_count;   // the last is for all other code, such as the driver's
    uint32_t shard_mask;   // their number, less 1
    uint32_t work_blocks;  // that have places below, a power of two; later ones share them
    uint64_t plans;        // struct site_plan
    uint64_t shards;       // struct count_shard
    uint64_t sites;        // struct count_site, shard after shard
    uint64_t warp_work;    // struct warp_work
    uint64_t block_clocks; // struct block_clock
    uint64_t atomic_buckets;
    uint64_t footprints; // of reads, and then of writes
    // Once this many blocks have started, they can stand for the rest, and this is the time limit.
    uint32_t enough_blocks;
    uint64_t brief_limit_ns;

    // Set by the device.
    uint32_t blocks_started; // roughly
};
