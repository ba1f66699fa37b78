// What the host tells the device code that watches a launch (watch_patches.cu), and what that code
// records. Addresses are the device's.
#pragma once

#include "watch/stopper.h"

// Each 32-bit word of global memory that is followed closely has a 32-bit shadow cell.
enum word_cell {
    WORD_INPUT = 0xf,         // a bit for each byte that was read before the launch wrote it
    WORD_WRITTEN = 0xf0,      // a bit for each byte that was written
    WORD_WRITTEN_SHIFT = 4,   // from a byte's WORD_INPUT bit to its WORD_WRITTEN bit
    WORD_LOADED = 0x100,      // by a load of the whole word, or an atomic
    WORD_STORED = 0x200,      // by a plain store of the whole word
    WORD_MANY_OWNERS = 0x400, // those came from threads that no barrier puts in order
    WORD_OWNER_SHIFT = 11,    // the rest is a hash of the first such thread's block, or warp
};

enum range_use {
    USE_READ = 1,
    USE_WRITTEN = 2,
    USE_ATOMIC = 4,
    USE_READ_UNSHADOWED = 8, // outside the part that has shadow cells
    USE_WRITTEN_UNSHADOWED = 16,
    USE_MANY_ATOMICS = 32, // from more than one instruction
    USE_WIDTH_SHIFT = 8,   // above this, the widths of the stores: 1, 2, 4, 8, 16 or 32 bytes
};

// The span that a launch touches is kept in pages, so that few accesses have to update it.
enum { WATCH_PAGE_SHIFT = 16 };

// Memory that the launch may use. Ranges are in rising order, and do not overlap.
struct watched_range {
    uint64_t start, end;
    uint64_t margin_start, margin_end; // around it, where nothing but ranges may be used
    uint64_t shadow_start, shadow_end; // the part that has cells, from a whole word on
    uint64_t cells;

    uint32_t use;                  // of enum range_use
    uint32_t first_page, end_page; // counted from `start`
    uint64_t race_pc;              // of an access that raced with another block's; or 0
    unsigned long long atomic_pc;  // of the first atomic; or 0
};

// Each granule of a block's shared memory has one of these. watch_patches.cu says how they are
// used.
union shared_cell {
    struct {
        uint64_t turn : 16, epoch : 16;
        uint64_t reader : 6, writer : 6; // a warp's number + 1, or 0 for none, or 63 for many
        uint64_t atomic : 1;             // the writer's access was
        uint64_t initialised : 1;
        uint64_t unread : 1; // the last access was a plain store
        uint64_t value : 17; // a hash of what a plain store wrote; 0 if that is not known
    };
    unsigned long long bits;
};

enum access_fault {
    FAULT_OUT_OF_BOUNDS,
    FAULT_SHARED_OUT_OF_BOUNDS,
    FAULT_SHARED_UNINITIALISED,
    FAULT_SHARED_RACE,
    ACCESS_FAULT_COUNT,
};

// One instruction's faulty access: the first that was noticed there.
struct fault_site {
    unsigned long long pc; // 0 for a free place
    uint64_t address;
    uint32_t bytes;
    uint32_t writes;
    uint32_t block[3], thread[3];
};

enum { MAX_FAULT_SITES = 32, SAMPLED_BLOCKS = 64 };

struct watch_state {
    struct watch_stopper stopper;

    // Set by the host.
    uint64_t ranges;
    uint32_t range_count;
    bool has_barriers;   // so a block's threads may use global memory one after another
    bool strays_allowed; // the kernel uses the driver's own memory, which is in no range
    bool finds_races;    // in shared memory
    bool finds_uninitialised;
    uint32_t shared_start, shared_end;     // of the block's own part of the shared window
    uint32_t reserved_start, reserved_end; // of the driver's part, if the kernel may use that
    // Resident blocks take turns in `slot_count` slots, each with the state of a block's threads
    // and a cell for every 1 << `granule_shift` bytes of its shared memory.
    uint64_t thread_states, shared_cells;
    uint32_t slot_count, cells_per_slot, granule_shift;

    // Set by the device.
    uint32_t shared_widths;    // of the accesses, as a set of powers of two
    uint32_t shared_high;      // the end of the highest access
    uint32_t partial_barriers; // whether some barrier was for part of a block
    // A bit for each warp of the first blocks that has loaded global memory, or stored anything.
    uint32_t loading_warps[SAMPLED_BLOCKS], storing_warps[SAMPLED_BLOCKS];
    struct fault_site sites[ACCESS_FAULT_COUNT][MAX_FAULT_SITES];
};
