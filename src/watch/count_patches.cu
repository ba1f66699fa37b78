// Device functions that the Sanitizer API calls before each memory access and each marked basic
// block of a user's kernel, and that count what it costs. The lanes that run the instruction arrive
// here together, and the first of them adds to the counts.
#include "watch/count_rules.cuh"
#include "watch/count_state.h"

enum { INSTRUCTION_BYTES = 16, PROGRESS_STEP = 64, SLICE_BYTES = 512 };

// Sites

HELPER bool holds(const counted_code &code, uint64_t pc) {
    return pc - code.pc < (uint64_t)code.sites * INSTRUCTION_BYTES;
}

HELPER uint32_t site_in(const counted_code &code, uint64_t pc) {
    return code.first_site + (uint32_t)(pc - code.pc) / INSTRUCTION_BYTES;
}

static __device__ __noinline__ uint32_t site_outside_kernel(const count_state *state, uint64_t pc) {
    const counted_code *code = (const counted_code *)state->functions;
#pragma unroll 1
    for (uint32_t left = state->function_count; left > 1; left -= left / 2)
        if (pc >= code[left / 2].pc)
            code += left / 2;
    return state->function_count && holds(*code, pc) ? site_in(*code, pc) : state->site_count - 1;
}

HELPER uint32_t site_at(const count_state *state, uint64_t pc) {
    return holds(state->kernel, pc) ? site_in(state->kernel, pc) : site_outside_kernel(state, pc);
}

HELPER site_plan plan_of(const count_state *state, uint32_t site) {
    return ((const site_plan *)state->plans)[site];
}

HELPER uint32_t shard_number(const count_state *state) {
    return (uint32_t)block_number() & state->shard_mask;
}

HELPER count_site *counts_of(const count_state *state, uint32_t site) {
    return (count_site *)state->sites + shard_number(state) * state->site_count + site;
}

// Adding up

HELPER void add(count_site *counts, tally_kind kind, uint32_t amount) {
    if (amount)
        atomicAdd(&counts->tallies[kind], (unsigned long long)amount);
}

// The ideal's tally follows the actual's.
HELPER void add_traffic(count_site *counts, tally_kind kind, traffic cost) {
    add(counts, kind, cost.actual);
    add(counts, (tally_kind)(kind + 1), cost.ideal);
}

// The tally of idle lanes follows that of the warps.
HELPER void add_warp(count_site *counts, tally_kind kind, uint32_t active) {
    add_traffic(counts, kind, {1, (uint32_t)(WARP_LANES - __popc(active))});
}

// Starting and ending

// A kernel that another launched from the device has no state. One that could not be stopped at its
// limit runs on uncounted.
HELPER bool is_counting(const count_state *state, uint32_t active) {
    return state && __all_sync(active, !state->stopper.stopped);
}

HELPER SanitizerPatchResult pass(count_state *state) {
    return state ? stop(&state->stopper) : SANITIZER_PATCH_SUCCESS;
}

HELPER bool is_late(count_state *state) {
    uint32_t block = (uint32_t)block_number();
    if (block % PROGRESS_STEP == 0 && block >= state->blocks_started) {
        atomicMax(&state->blocks_started, block + 1);
        if (block >= state->enough_blocks)
            state->stopper.limit_ns = state->brief_limit_ns;
    }
    return must_stop(&state->stopper);
}

// Each patch ends with this, so the lanes leave together, as they came.
HELPER SanitizerPatchResult finish(count_state *state, uint32_t active) {
    if (__any_sync(active, is_first_of(active) && is_late(state)))
        return stop(&state->stopper);
    return SANITIZER_PATCH_SUCCESS;
}

HELPER bool is_atomic(uint32_t flags) {
    return flags & SANITIZER_MEMORY_DEVICE_FLAG_READ && flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE;
}

// Global memory

// Whether the launch has not used the sector in this way before.
HELPER bool is_new_sector(const count_state *state, uint64_t sector, bool writes) {
    uint32_t *word = (uint32_t *)state->footprints + (uint32_t)(sector / 32) % FOOTPRINT_WORDS;
    word += writes ? FOOTPRINT_WORDS : 0;
    uint32_t bit = 1u << sector % 32;
    return !(*word & bit) && !(atomicOr(word, bit) & bit);
}

HELPER void count_footprint(const count_state *state, uint32_t active, uint32_t same_sector,
                            uint64_t address, bool writes) {
    bool is_new = is_first_of(same_sector) && is_new_sector(state, address / SECTOR_BYTES, writes);
    unsigned long long sectors = __popc(__ballot_sync(active, is_new));
    count_shard *shard = (count_shard *)state->shards + shard_number(state);
    if (sectors && is_first_of(active))
        atomicAdd(writes ? &shard->sectors_written : &shard->sectors_read, sectors);
}

// Adds turns to the queue of one place, and gives its length.
HELPER uint32_t join_queue(const count_state *state, uint32_t place, uint32_t turns) {
    uint32_t bucket = place * 0x9e3779b1 >> (32 - ATOMIC_BUCKET_BITS);
    return atomicAdd((uint32_t *)state->atomic_buckets + bucket, turns) + turns;
}

// In one turn, L2 updates any words of one sector, each once. On an H100 the turns of one sector
// take 3.5 cycles each, and those of the 512 bytes that a slice of L2 holds together take 1.3.
static __device__ __noinline__ void count_global_atomic(const count_state *state,
                                                        count_site *counts, uint32_t active,
                                                        uint64_t address) {
    uint32_t same_turn = lanes_in_turn(active, __match_any_sync(active, address));
    uint32_t same_sector = __match_any_sync(active, address / SECTOR_BYTES);
    uint32_t leaders = __ballot_sync(active, is_first_of(same_sector & same_turn));
    uint32_t same_slice = __match_any_sync(active, address / SLICE_BYTES), longest = 0;
    if (is_first_of(same_slice))
        longest =
            join_queue(state, ~(uint32_t)(address / SLICE_BYTES), __popc(leaders & same_slice)) /
            8 * 3;
    if (is_first_of(same_sector)) {
        uint32_t length =
            join_queue(state, (uint32_t)(address / SECTOR_BYTES), __popc(leaders & same_sector));
        raise_to(&counts->hottest_address, length > longest ? length : longest);
    }
}

PATCH gpulap_count_global(void *data, uint64_t pc, void *pointer, uint32_t bytes, uint32_t flags,
                          const void *) {
    uint32_t active = __activemask();
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);
    if (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH)
        return SANITIZER_PATCH_SUCCESS;

    uint64_t address = (uint64_t)pointer;
    count_site *counts = counts_of(state, site_at(state, pc));
    uint32_t same_sector = __match_any_sync(active, address / SECTOR_BYTES);
    traffic sectors = global_sectors(active, same_sector, bytes);
    uint32_t lines = count_sets(active, __match_any_sync(active, address / LINE_BYTES));
    if (is_first_of(active)) {
        add_warp(counts, TALLY_REQUESTS, active);
        add_traffic(counts, TALLY_GLOBAL_SECTORS, sectors);
        add(counts, TALLY_GLOBAL_LINES, lines);
    }

    count_footprint(state, active, same_sector, address,
                    flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE);
    if (is_atomic(flags))
        count_global_atomic(state, counts, active, address);
    return finish(state, active);
}

// Shared memory

PATCH gpulap_count_shared(void *data, uint64_t pc, void *pointer, uint32_t bytes, uint32_t flags,
                          const void *) {
    uint32_t active = __activemask(), address = (uint32_t)(uint64_t)pointer;
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);

    uint32_t site = site_at(state, pc);
    shared_use use = flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE ? SHARED_STORE : SHARED_LOAD;
    access_form form = FORM_PLAIN;
    if (is_atomic(flags)) {
        use = SHARED_ATOMIC;
        form = (access_form)plan_of(state, site).form;
    }
    traffic wavefronts = shared_wavefronts(active, address, bytes, use, form);
    if (is_first_of(active)) {
        count_site *counts = counts_of(state, site);
        add_warp(counts, TALLY_REQUESTS, active);
        add_traffic(counts, TALLY_SHARED_WAVEFRONTS, wavefronts);
    }
    return finish(state, active);
}

// ldmatrix and stmatrix: eight lanes give the rows of each matrix.
PATCH gpulap_count_matrix(void *data, uint64_t pc, uint32_t address, uint32_t bytes, uint32_t,
                          uint32_t matrices, const void *) {
    uint32_t active = __activemask(), rows = active & ~0u >> (WARP_LANES - 8 * matrices);
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);

    if (rows >> lane_number() & 1) {
        traffic wavefronts = shared_wavefronts(rows, address, bytes, SHARED_STORE, FORM_PLAIN);
        if (is_first_of(rows)) {
            count_site *counts = counts_of(state, site_at(state, pc));
            add_warp(counts, TALLY_REQUESTS, active);
            add_traffic(counts, TALLY_SHARED_WAVEFRONTS, wavefronts);
        }
    }
    return finish(state, active);
}

// Asynchronous copies

HELPER void count_copy_source(const count_state *state, uint32_t site, uint32_t readers,
                              uint64_t source, uint32_t target, uint32_t bytes) {
    count_site *counts = counts_of(state, site);
    uint32_t same_sector = __match_any_sync(readers, source / SECTOR_BYTES);
    uint32_t same_line = __match_any_sync(readers, source / LINE_BYTES);
    count_footprint(state, readers, same_sector, source, false);

    traffic wavefronts = {};
    if (plan_of(state, site).form == FORM_BYPASS) {
        same_sector = lanes_in_bypass_sector(readers, same_sector, (uint32_t)source, target);
        wavefronts = bypass_wavefronts(readers, same_sector, same_line, (uint32_t)source, target);
    }
    traffic sectors = global_sectors(readers, same_sector, bytes);
    uint32_t lines = count_sets(readers, same_line);
    if (is_first_of(readers)) {
        add_traffic(counts, TALLY_SHARED_WAVEFRONTS, wavefronts);
        add_traffic(counts, TALLY_GLOBAL_SECTORS, sectors);
        add(counts, TALLY_GLOBAL_LINES, lines);
    }
}

// A lane without a source writes zeros.
PATCH gpulap_count_async_copy(void *data, uint64_t pc, void *pointer, uint32_t target,
                              uint32_t bytes) {
    uint32_t active = __activemask();
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);

    uint64_t source = (uint64_t)pointer;
    uint32_t site = site_at(state, pc), readers = __ballot_sync(active, source);
    traffic wavefronts = {};
    if (plan_of(state, site).form != FORM_BYPASS)
        wavefronts = copy_wavefronts(active, source ? (uint32_t)source : target, target, bytes);
    if (is_first_of(active)) {
        add_warp(counts_of(state, site), TALLY_REQUESTS, active);
        add_traffic(counts_of(state, site), TALLY_SHARED_WAVEFRONTS, wavefronts);
    }
    if (source)
        count_copy_source(state, site, readers, source, target, bytes);
    return finish(state, active);
}

// Local memory

PATCH gpulap_count_local(void *data, uint64_t pc, void *offset, uint32_t bytes, uint32_t,
                         const void *) {
    uint32_t active = __activemask();
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);

    uint32_t sectors = local_sectors(active, (uint32_t)(uint64_t)offset, bytes);
    if (is_first_of(active)) {
        count_site *counts = counts_of(state, site_at(state, pc));
        add_warp(counts, TALLY_REQUESTS, active);
        add(counts, TALLY_LOCAL_SECTORS, sectors);
    }
    return finish(state, active);
}

// Basic blocks: see cubin/basic_blocks.h. The kernel's own calls come here too, and mark nothing.

HELPER uint32_t work_block(const count_state *state) {
    return (uint32_t)block_number() & (state->work_blocks - 1);
}

HELPER warp_work *work_of_warp(const count_state *state) {
    uint32_t warps = (block_threads() + WARP_LANES - 1) / WARP_LANES;
    return (warp_work *)state->warp_work + work_block(state) * warps + thread_number() / WARP_LANES;
}

PATCH gpulap_count_block(void *data, uint64_t pc, uint64_t, uint32_t) {
    uint32_t active = __activemask();
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);

    uint32_t site = site_at(state, pc), length = plan_of(state, site).block_length;
    if (length && is_first_of(active)) {
        add_warp(counts_of(state, site), TALLY_WARPS, active);
        atomicAdd(&work_of_warp(state)->recent, length);
    }
    return finish(state, active);
}

// The kernel's own prefetches come here too, and their counts do no harm.
PATCH gpulap_count_prefetch(void *data, uint64_t pc, void *, uint32_t) {
    uint32_t active = __activemask();
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);
    if (is_first_of(active))
        add_warp(counts_of(state, site_at(state, pc)), TALLY_REQUESTS, active);
    return finish(state, active);
}

// Only barriers of the whole block count. The fence makes the time known before any warp can pass.
PATCH gpulap_count_barrier(void *data, uint64_t, uint32_t, uint32_t threads, uint32_t) {
    uint32_t active = __activemask();
    count_state *state = (count_state *)data;
    if (!is_counting(state, active))
        return pass(state);

    if (is_first_of(active) && (!threads || threads >= block_threads())) {
        warp_work *work = work_of_warp(state);
        uint32_t *times = ((block_clock *)state->block_clocks)[work_block(state)].at_barrier;
        uint32_t recent = atomicExch(&work->recent, 0), next = atomicAdd(&work->barriers, 1) % 2;
        atomicAdd(&work->earlier, recent);
        atomicMax(&times[next], *(volatile uint32_t *)&times[1 - next] + recent);
        __threadfence_block();
    }
    return finish(state, active);
}
