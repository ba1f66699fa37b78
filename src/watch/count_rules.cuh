// How the hardware serves one warp's memory access. All lanes in `active` call these together, each
// with its own address, and all get the same answer.
//
// NVIDIA does not publish these rules. They were fitted to an H100's counters, and
// tests/checks/test_count_rules.py holds them to what those gave.
#pragma once

#include "base/gpu_sizes.h"
#include "cubin/access_form.h"
#include "watch/patch.cuh"

enum { BANK_BYTES = 4 };

// Lanes

HELPER uint32_t lane_number() {
    return thread_number() % WARP_LANES;
}

HELPER uint32_t lanes_below() {
    return (1u << lane_number()) - 1;
}

HELPER bool is_first_of(uint32_t lanes) {
    return !(lanes & lanes_below());
}

// The run of `size` lanes that this one is in.
HELPER uint32_t group_of(uint32_t size) {
    return ~0u >> (WARP_LANES - size) << (lane_number() & -size);
}

// Each lane names the set that it is in.
HELPER uint32_t count_sets(uint32_t active, uint32_t own_set) {
    return __popc(__ballot_sync(active, is_first_of(own_set)));
}

// If lanes with one address queue up, those that have the same place in their queues as this one.
HELPER uint32_t lanes_in_turn(uint32_t active, uint32_t same_address) {
    return __match_any_sync(active, __popc(same_address & lanes_below()));
}

struct traffic {
    uint32_t actual, ideal;
};

// The ideal moves each lane's bytes in full units, unless lanes that share some make do with less.
HELPER traffic with_ideal(uint32_t actual, uint32_t active, uint32_t bytes, uint32_t unit_bytes) {
    return {actual, min(actual, (__popc(active) * bytes + unit_bytes - 1) / unit_bytes)};
}

// Shared memory
//
// A wavefront takes one word from each of 32 banks, and serves one group of lanes: all 32, or as
// many as fill 128 bytes. Within a group, lanes that want the same banks take turns.

HELPER uint32_t width_of(uint32_t bytes) {
    return bytes < BANK_BYTES ? (uint32_t)BANK_BYTES : bytes;
}

HELPER uint32_t lanes_in_bank(uint32_t active, uint32_t address, uint32_t width) {
    return __match_any_sync(active, address % LINE_BYTES & -width);
}

// Counted from 0. Lanes in `served_with` need only one turn between them.
HELPER uint32_t turn_in(uint32_t active, uint32_t group, uint32_t same_bank, uint32_t served_with) {
    bool needs_turn = is_first_of(served_with & group);
    uint32_t takers = __ballot_sync(active, needs_turn);
    return needs_turn ? __popc(same_bank & group & takers & lanes_below()) : 0;
}

// One wavefront for each turn of each group.
HELPER uint32_t count_turns(uint32_t active, uint32_t group, uint32_t turn) {
    uint32_t same_turn = __any_sync(active, turn) ? __match_any_sync(active, turn) : active;
    return count_sets(active, same_turn & group);
}

// Whether each lane of `lanes` has the address of its neighbour, or each that of the lane two away.
HELPER bool lanes_pair_up(uint32_t active, uint32_t lanes, uint32_t same_address) {
    uint32_t others = active & ~same_address;
    uint32_t unlike_next = __ballot_sync(active, others >> (lane_number() ^ 1) & 1);
    uint32_t unlike_second = __ballot_sync(active, others >> (lane_number() ^ 2) & 1);
    return !(unlike_next & lanes) || !(unlike_second & lanes);
}

// Two groups of a wide load share a wavefront if their lanes pair up and have no conflict.
HELPER uint32_t group_of_load(uint32_t active, uint32_t width, uint32_t same_bank,
                              uint32_t same_address) {
    if (same_address == active && __popc(active) <= WARP_LANES / 2)
        return ~0u;

    uint32_t both = group_of(2 * LINE_BYTES / width);
    bool paired = lanes_pair_up(active, both, same_address);
    uint32_t in_conflict = __ballot_sync(active, same_bank & both & ~same_address);
    return paired && !(in_conflict & both) ? both : group_of(LINE_BYTES / width);
}

enum shared_use { SHARED_LOAD, SHARED_STORE, SHARED_ATOMIC };

// For ldmatrix and stmatrix, `active` has the lanes that give rows, and the use is SHARED_STORE.
HELPER traffic shared_wavefronts(uint32_t active, uint32_t address, uint32_t bytes, shared_use use,
                                 access_form form) {
    uint32_t width = width_of(bytes), group = group_of(LINE_BYTES / width);
    uint32_t same_address = __match_any_sync(active, address & -width);
    uint32_t same_bank = lanes_in_bank(active, address, width);
    if (use == SHARED_LOAD && width > BANK_BYTES)
        group = group_of_load(active, width, same_bank, same_address);

    uint32_t served_with = same_address;
    if (use == SHARED_ATOMIC && form != FORM_INCREMENT)
        served_with = form == FORM_TRY_SWAP ? same_bank : 0;
    uint32_t turn = turn_in(active, group, same_bank, served_with);
    traffic cost = with_ideal(count_turns(active, group, turn), active, width, LINE_BYTES);

    uint32_t passes = form == FORM_SWAP || form == FORM_TRY_SWAP ? 2 : 1;
    return {passes * cost.actual, passes * cost.ideal};
}

// Asynchronous copies
//
// A copy reads at one place and writes at another, and lanes that meet at either take turns.

// Each group takes as many wavefronts as any one of its lanes has `rivals`, itself included. A
// patch may not use `redux`, so this finds that maximum bit by bit.
HELPER uint32_t count_most_rivals(uint32_t active, uint32_t group, uint32_t rivals) {
    uint32_t own = __popc(rivals & group), most = 0;
#pragma unroll 1
    for (uint32_t bit = WARP_LANES; bit; bit /= 2)
        if (__ballot_sync(active, own >= (most | bit)) & group)
            most |= bit;
    // That many lanes of each group stand for its wavefronts.
    return __popc(__ballot_sync(active, (uint32_t)__popc(active & group & lanes_below()) < most));
}

// cp.async.ca reads L1's banks and writes shared memory's.
HELPER traffic copy_wavefronts(uint32_t active, uint32_t source, uint32_t target, uint32_t bytes) {
    uint32_t rivals = lanes_in_bank(active, source, bytes);
    rivals |= lanes_in_bank(active, target, bytes);
    return with_ideal(count_most_rivals(active, group_of(LINE_BYTES / bytes), rivals), active,
                      bytes, LINE_BYTES);
}

// cp.async.cg moves 16 bytes a lane. It asks for a sector once for each place that it goes to.
HELPER uint32_t lanes_in_bypass_sector(uint32_t active, uint32_t same_sector, uint32_t source,
                                       uint32_t target) {
    return same_sector &
           __match_any_sync(active, target / SECTOR_BYTES * 2 + (source ^ target) / 16 % 2);
}

// Sectors can share a wavefront if they go from one line to one line, the same halves of them are
// wanted, and bits 4 and 5 of their addresses change alike on the way.
HELPER traffic bypass_wavefronts(uint32_t active, uint32_t same_sector, uint32_t same_line,
                                 uint32_t source, uint32_t target) {
    uint32_t upper = __ballot_sync(active, source & 16);
    uint32_t halves = ((same_sector & upper) != 0) * 2 + ((same_sector & ~upper) != 0);
    uint32_t route = (target - target % LINE_BYTES) | ((source ^ target) & 0x30) | halves;
    uint32_t group = same_line & __match_any_sync(active, route);

    uint32_t rivals = lanes_in_bank(active, source, SECTOR_BYTES);
    rivals |= lanes_in_bank(active, target, SECTOR_BYTES);
    rivals &= __ballot_sync(active, is_first_of(same_sector));
    return with_ideal(count_most_rivals(active, group, rivals), active, 16, LINE_BYTES);
}

// Global and local memory

HELPER traffic global_sectors(uint32_t active, uint32_t same_sector, uint32_t bytes) {
    return with_ideal(count_sets(active, same_sector), active, bytes, SECTOR_BYTES);
}

// Local memory is interleaved: each word of a thread's has a line, which holds it for all 32 lanes.
HELPER uint32_t local_sectors(uint32_t active, uint32_t offset, uint32_t bytes) {
    uint32_t same_word = __match_any_sync(active, offset / BANK_BYTES);
    uint32_t words = width_of(bytes) / BANK_BYTES;
    return words * count_sets(active, same_word & group_of(SECTOR_BYTES / BANK_BYTES));
}
