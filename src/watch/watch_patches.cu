// Device functions that the Sanitizer API calls before each memory access and barrier of a user's
// kernel. Every thread works by itself here: nothing waits, and nothing needs a converged warp.
#include "watch/patch.cuh"
#include "watch/watch_state.h"

struct memory_access {
    uint64_t pc, address;
    uint32_t bytes;
    uint32_t used;              // a bit for each of those bytes that counts
    bool reads, writes;         // an atomic does both
    const unsigned char *value; // that a plain store writes; or null
};

// A patch has only 24 registers, so what is rare stays out of line.
static __device__ __noinline__ void note_fault(watch_state *state, access_fault fault,
                                               memory_access access) {
#pragma unroll 1
    for (fault_site &site : state->sites[fault]) {
        unsigned long long pc = site.pc;
        if (!pc)
            pc = atomicCAS(&site.pc, 0, access.pc);
        if (pc == access.pc)
            return;
        if (pc)
            continue;

        site.address = access.address;
        site.bytes = access.bytes;
        site.writes = access.writes;
        site.block[0] = blockIdx.x, site.block[1] = blockIdx.y, site.block[2] = blockIdx.z;
        site.thread[0] = threadIdx.x, site.thread[1] = threadIdx.y, site.thread[2] = threadIdx.z;
        return;
    }
}

HELPER memory_access describe(uint64_t pc, uint64_t address, uint32_t bytes, uint32_t flags,
                              const void *data) {
    memory_access access = {pc, address, bytes, ~0u >> (32 - bytes)};
    access.reads = flags & SANITIZER_MEMORY_DEVICE_FLAG_READ;
    access.writes = flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE;
    // For a generic address, CUDA 13.0's library passes a pointer that leads nowhere.
    if (!__isLocal(data))
        return access;

    // The compiler widens some loads over bytes that it never looks at.
    if (!access.writes)
        access.used &= *(const uint32_t *)data;
    if (!access.reads)
        access.value = (const unsigned char *)data;
    return access;
}

HELPER void mark_warp(uint32_t *blocks) {
    if (block_number() < SAMPLED_BLOCKS)
        set_bits(blocks + block_number(), 1u << thread_number() / 32);
}

// Global memory.

// The range that holds the address, or else the last one below it, or else the first.
HELPER watched_range *range_near(const watch_state *state, uint64_t address) {
    watched_range *range = (watched_range *)state->ranges;
#pragma unroll 1
    for (uint32_t left = state->range_count; left > 1; left -= left / 2)
        if (address >= range[left / 2].start)
            range += left / 2;
    return range;
}

HELPER bool holds(const watched_range *range, uint64_t address) {
    return address >= range->start && address < range->end;
}

// The list ends with an empty range, so there is always a next one.
static __device__ __noinline__ bool is_allowed(const watch_state *state, uint64_t address) {
    const watched_range *range = range_near(state, address);
    if (holds(range, address))
        return true;

    bool in_margin = (address >= range[0].margin_start && address < range[0].margin_end) ||
                     (address >= range[1].margin_start && address < range[1].margin_end);
    return state->strays_allowed && !in_margin;
}

// Barriers can put one block's threads in order. Without them, only a warp keeps in step.
HELPER uint32_t owner_hash(const watch_state *state) {
    uint64_t owner = block_number();
    if (!state->has_barriers)
        owner = owner * 32 + thread_number() / 32;
    return (uint32_t)(owner + (owner >> 20)) << 1 << WORD_OWNER_SHIFT | 1 << WORD_OWNER_SHIFT;
}

HELPER bool is_raced(uint32_t cell) {
    uint32_t signs = WORD_LOADED | WORD_STORED | WORD_MANY_OWNERS;
    return (cell & signs) == signs;
}

// `bytes` has a bit for each byte of the word. Neighbours may share a word without a race, so only
// accesses of the whole word count towards one. An atomic races with a plain store, as a load does.
HELPER uint32_t word_after(uint32_t cell, uint32_t bytes, uint32_t owner,
                           const memory_access &access) {
    if (access.reads)
        cell |= bytes & ~(cell >> WORD_WRITTEN_SHIFT);
    if (access.writes)
        cell |= bytes << WORD_WRITTEN_SHIFT;
    if (bytes != WORD_INPUT)
        return cell;

    uint32_t first_owner = cell >> WORD_OWNER_SHIFT << WORD_OWNER_SHIFT;
    if (!first_owner)
        cell |= owner;
    else if (first_owner != owner)
        cell |= WORD_MANY_OWNERS;
    return cell | (access.reads ? WORD_LOADED : WORD_STORED);
}

HELPER void mark_word(const watch_state *state, watched_range *range, uint64_t word, uint32_t bytes,
                      const memory_access &access) {
    uint32_t *place = (uint32_t *)(range->cells + (word - range->shadow_start));
    uint32_t owner = owner_hash(state);
    // A cell only gains bits, so an access that adds none to a stale copy adds none at all.
    for (uint32_t cell = *place;;) {
        uint32_t changed = word_after(cell, bytes, owner, access);
        if (changed == cell)
            return;
        uint32_t found = atomicCAS(place, cell, changed);
        if (found == cell) {
            if (is_raced(changed) && !range->race_pc)
                range->race_pc = access.pc;
            return;
        }
        cell = found;
    }
}

HELPER void mark_range(watched_range *range, uint64_t address, bool shadowed,
                       const memory_access &access) {
    uint32_t use = 0;
    if (access.reads)
        use |= shadowed ? USE_READ : USE_READ | USE_READ_UNSHADOWED;
    if (access.writes)
        use |= shadowed ? USE_WRITTEN : USE_WRITTEN | USE_WRITTEN_UNSHADOWED;
    if (access.writes)
        use |= access.reads ? (uint32_t)USE_ATOMIC : access.bytes << USE_WIDTH_SHIFT;
    if (access.reads && access.writes && range->atomic_pc != access.pc) {
        unsigned long long first_pc = range->atomic_pc;
        if (!first_pc)
            first_pc = atomicCAS(&range->atomic_pc, 0, access.pc);
        if (first_pc && first_pc != access.pc)
            use |= USE_MANY_ATOMICS;
    }
    set_bits(&range->use, use);
    if (shadowed)
        return;

    uint32_t page = (uint32_t)((address - range->start) >> WATCH_PAGE_SHIFT);
    if (range->first_page > page)
        atomicMin(&range->first_page, page);
    raise_to(&range->end_page, page + 1);
}

// Word by word, since one access may reach from a range into the next, or out of it.
HELPER bool watch_global(watch_state *state, const memory_access &access) {
    mark_warp(access.writes ? state->storing_warps : state->loading_warps);
    watched_range *range = range_near(state, access.address);
    uint32_t lead = access.address % 4;
    uint64_t used = (uint64_t)access.used << lead;
#pragma unroll 1
    for (uint64_t word = access.address - lead; used; word += 4, used >>= 4) {
        uint32_t bytes = used & WORD_INPUT;
        if (!bytes)
            continue;

        uint64_t first = word + __ffs(bytes) - 1, last = word + 31 - __clz(bytes);
        if (first >= range->end)
            range = range_near(state, first);
        if (!holds(range, first) || !holds(range, last)) {
            if (!is_allowed(state, first) || !is_allowed(state, last)) {
                note_fault(state, FAULT_OUT_OF_BOUNDS, access);
                return false;
            }
            if (!holds(range, first))
                continue;
        }

        bool shadowed = word >= range->shadow_start && word < range->shadow_end;
        mark_range(range, first, shadowed, access);
        if (shadowed)
            mark_word(state, range, word, bytes, access);
    }
    return true;
}

// Shared memory.
//
// Each thread counts the barriers that it has passed, which is its epoch. Two accesses race if they
// are to the same bytes in the same epoch, come from different warps, and one is a store. So a cell
// holds the last epoch in which its bytes were used, and which warps used them then.
//
// Block N has slot N % slot_count, in turn N / slot_count + 1. Whatever bears an earlier turn
// counts as blank, so nothing is cleared between blocks. A slow block whose slot has been taken
// over finds a later turn there, and goes unchecked from then on.

enum { NO_WARP = 0, MANY_WARPS = 63, MAX_TURN = 0xffff, MAX_EPOCH = 0xffff };

struct thread_view {
    uint32_t *state; // the turn above the epoch
    uint32_t slot, turn, epoch;
    bool has_slot;
};

HELPER thread_view view_thread(const watch_state *state) {
    uint64_t block = block_number();
    thread_view view = {};
    if (!state->slot_count || block >= (uint64_t)state->slot_count * MAX_TURN)
        return view;

    view.slot = (uint32_t)block % state->slot_count;
    view.turn = (uint32_t)block / state->slot_count + 1;
    view.state = (uint32_t *)state->thread_states + view.slot * block_threads() + thread_number();
    uint32_t stamp = *view.state;
    view.has_slot = stamp >> 16 <= view.turn;
    view.epoch = stamp >> 16 == view.turn ? stamp & MAX_EPOCH : 0;
    return view;
}

HELPER uint32_t value_hash(const unsigned char *value, uint32_t bytes) {
    uint32_t bits = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < bytes; i++)
        bits = bits << 8 | value[i];
    return (bits * 0x9e3779b1) >> 15 | 1;
}

HELPER uint32_t joined(uint32_t warps, uint32_t warp) {
    return warps == NO_WARP || warps == warp ? warp : (uint32_t)MANY_WARPS;
}

// Adds an access to a cell of its own epoch, and says whether it races with those before it. Two
// things are common and sound: many warps storing one value, and plain loads among atomics, which
// is how the compiler builds an atomic from compare-and-swap.
HELPER bool add_access(shared_cell &cell, const memory_access &access, uint32_t value) {
    uint32_t warp = thread_number() / 32 + 1;
    bool atomic = access.reads && access.writes;
    bool other_reader = joined(cell.reader, warp) != warp;
    bool other_writer = joined(cell.writer, warp) != warp;
    cell.unread = !access.reads;
    if (!access.writes) {
        cell.reader = joined(cell.reader, warp);
        return other_writer && !cell.atomic && cell.writer != MANY_WARPS;
    }

    bool repeats = cell.writer != NO_WARP && value && value == cell.value;
    bool races = other_writer && !cell.atomic;
    if (!atomic)
        races = !repeats && (other_reader || other_writer);
    cell.writer = joined(cell.writer, warp);
    cell.atomic = atomic;
    cell.initialised = true;
    cell.value = value;
    return races;
}

// False if the access reads bytes that its block has not written.
HELPER bool mark_cell(watch_state *state, const thread_view &view, unsigned long long *place,
                      const memory_access &access, uint32_t value) {
    shared_cell cell;
    cell.bits = *(volatile unsigned long long *)place;
    while (cell.turn <= view.turn) {
        shared_cell changed = cell;
        if (cell.turn != view.turn || cell.epoch != view.epoch) {
            changed.bits = 0;
            changed.turn = view.turn;
            changed.epoch = view.epoch;
            changed.initialised = cell.turn == view.turn && cell.initialised;
        }
        bool uninitialised = access.reads && !changed.initialised;
        bool races = add_access(changed, access, value);

        unsigned long long found =
            changed.bits == cell.bits ? cell.bits : atomicCAS(place, cell.bits, changed.bits);
        if (found != cell.bits) {
            cell.bits = found;
            continue;
        }
        if (races && state->finds_races && view.epoch < MAX_EPOCH)
            note_fault(state, FAULT_SHARED_RACE, access);
        return !uninitialised;
    }
    return true;
}

HELPER bool watch_shared(watch_state *state, memory_access access) {
    // In a cluster, the bits above the window tell the block.
    enum { WINDOW_BYTES = 1 << 24 };
    access.address %= WINDOW_BYTES;
    uint32_t offset = (uint32_t)access.address, end = offset + 32 - __clz(access.used);
    if (offset >= state->reserved_start && end <= state->reserved_end)
        return true;
    if (offset < state->shared_start || end > state->shared_end) {
        note_fault(state, FAULT_SHARED_OUT_OF_BOUNDS, access);
        return false;
    }
    if (access.writes)
        mark_warp(state->storing_warps);
    raise_to(&state->shared_high, end);
    set_bits(&state->shared_widths, access.bytes);

    thread_view view = view_thread(state);
    if (!view.has_slot)
        return true;
    uint32_t granule = 1 << state->granule_shift;
    unsigned long long *cells = (unsigned long long *)state->shared_cells +
                                (uint64_t)view.slot * state->cells_per_slot +
                                ((offset - state->shared_start) >> state->granule_shift);
    // Copying a struct reads its padding too, so it is enough that a part has been written.
    bool initialised = !access.used;
#pragma unroll 1
    for (uint32_t at = 0; at < access.bytes; at += granule, cells++) {
        uint32_t value =
            access.value ? value_hash(access.value + at, min(granule, access.bytes)) : 0;
        if (access.used >> at & ((1 << granule) - 1))
            initialised |= mark_cell(state, view, cells, access, value);
    }
    if (!initialised && state->finds_uninitialised)
        note_fault(state, FAULT_SHARED_UNINITIALISED, access);
    return true;
}

// The patches. A kernel that another launched from the device has no state.

PATCH gpulap_on_global(void *data, uint64_t pc, void *address, uint32_t bytes, uint32_t flags,
                       const void *detail) {
    watch_state *state = (watch_state *)data;
    if (!state || flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH)
        return SANITIZER_PATCH_SUCCESS;
    if (must_stop(&state->stopper) ||
        !watch_global(state, describe(pc, (uint64_t)address, bytes, flags, detail)))
        return stop(&state->stopper);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH gpulap_on_shared(void *data, uint64_t pc, void *address, uint32_t bytes, uint32_t flags,
                       const void *detail) {
    watch_state *state = (watch_state *)data;
    if (!state)
        return SANITIZER_PATCH_SUCCESS;
    if (must_stop(&state->stopper) ||
        !watch_shared(state, describe(pc, (uint64_t)address, bytes, flags, detail)))
        return stop(&state->stopper);
    return SANITIZER_PATCH_SUCCESS;
}

// ldmatrix and stmatrix: eight lanes give the rows of each matrix.
PATCH gpulap_on_matrix(void *data, uint64_t pc, uint32_t address, uint32_t bytes, uint32_t flags,
                       uint32_t matrices, const void *) {
    if (thread_number() % 32 >= 8 * matrices)
        return SANITIZER_PATCH_SUCCESS;
    return gpulap_on_shared(data, pc, (void *)(uint64_t)address, bytes, flags, nullptr);
}

// cp.async counts as a load and a store at the moment that it is issued.
PATCH gpulap_on_async_copy(void *data, uint64_t pc, void *source, uint32_t target, uint32_t bytes) {
    if (source && gpulap_on_global(data, pc, source, bytes, SANITIZER_MEMORY_DEVICE_FLAG_READ,
                                   nullptr) != SANITIZER_PATCH_SUCCESS)
        return SANITIZER_PATCH_ERROR;
    return gpulap_on_shared(data, pc, (void *)(uint64_t)target, bytes,
                            SANITIZER_MEMORY_DEVICE_FLAG_WRITE, nullptr);
}

PATCH gpulap_on_barrier(void *data, uint64_t, uint32_t, uint32_t threads, uint32_t) {
    watch_state *state = (watch_state *)data;
    if (!state)
        return SANITIZER_PATCH_SUCCESS;
    if (threads && threads < block_threads())
        set_bits(&state->partial_barriers, 1);

    thread_view view = view_thread(state);
    if (view.has_slot && view.epoch < MAX_EPOCH)
        atomicMax(view.state, view.turn << 16 | (view.epoch + 1));
    return SANITIZER_PATCH_SUCCESS;
}
