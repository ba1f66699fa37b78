#include "watch/watch.h"

#include "base/containers.h"
#include "gpu/attributes.h"
#include "watch/patched.h"
#include "worker/data.h"

enum { RESERVED_SHARED_BYTES = 1024, DYNAMIC_ALIGNMENT = 16, WORD_SHIFT = 2 };

static unsigned dynamic_start(const struct launch *launch) {
    return roundup((unsigned)launch->code->shared_bytes, DYNAMIC_ALIGNMENT);
}

static unsigned shared_bytes_of(const struct launch *launch) {
    if (!launch->shape.shared_bytes)
        return (unsigned)launch->code->shared_bytes;
    return dynamic_start(launch) + launch->shape.shared_bytes;
}

// Twice as many slots as there can be blocks at once, so that few blocks lose theirs.
static int plan_shared(const struct launch *launch, CUdevice device, unsigned granule_shift,
                       struct watch_state *state) {
    unsigned bytes = shared_bytes_of(launch);
    state->shared_start = device_architecture(device) >= 90 ? RESERVED_SHARED_BYTES : 0;
    state->shared_end = state->shared_start + bytes;
    // From sm_90 on, the driver's part comes first. Before that it follows the block's own.
    if (launch->code->traits & (TRAIT_RESERVED_SHARED | TRAIT_CALLS_DRIVER)) {
        state->reserved_start = state->shared_start ? 0 : state->shared_end;
        state->reserved_end =
            state->shared_start ? state->shared_start : bytes + 2 * RESERVED_SHARED_BYTES;
    }
    state->granule_shift = granule_shift;
    state->cells_per_slot = howmany(bytes, 1U << granule_shift);

    // The bulk copy engine and a cluster's other blocks fill shared memory unseen.
    state->finds_races = !(launch->code->traits & TRAIT_ASYNC_BARRIERS);
    state->finds_uninitialised = state->finds_races;
    if (!bytes || !state->finds_races)
        return STATUS_OK;

    int per_sm;
    TRY_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_sm, launch->function,
           (int)volume(launch->shape.block), launch->shape.shared_bytes);
    uint64_t slots = 2 * (uint64_t)MAX(per_sm, 1) * device_sms(device);
    state->slot_count = (uint32_t)MIN(slots, volume(launch->shape.grid));
    return STATUS_OK;
}

// The state, the ranges and the shadows of shared memory.
static int lay_out_workspace(const struct launch *launch, struct watch_state *state,
                             CUdeviceptr *workspace) {
    size_t range_bytes = (state->range_count + 1) * sizeof(struct watched_range);
    size_t cell_bytes =
        (size_t)state->slot_count * state->cells_per_slot * sizeof(union shared_cell);
    size_t thread_bytes = state->slot_count * volume(launch->shape.block) * sizeof(uint32_t);
    size_t bytes = sizeof *state + range_bytes + cell_bytes + thread_bytes;
    TRY(patched_workspace(bytes, workspace));

    state->ranges = *workspace + sizeof *state;
    state->shared_cells = state->ranges + range_bytes;
    state->thread_states = state->shared_cells + cell_bytes;
    return STATUS_OK;
}

static int compare_starts(const void *a, const void *b) {
    return COMPARE((*(struct watched_range *const *)a)->start,
                   (*(struct watched_range *const *)b)->start);
}

static uint64_t offset_of(struct code_span code, uint64_t pc) {
    return pc - code.pc < code.bytes ? pc - code.pc : UNKNOWN_OFFSET;
}

static void report_sites(const struct watch_state *state, struct code_span code,
                         struct watch_report *report) {
    for (enum access_fault fault = 0; fault < ACCESS_FAULT_COUNT; fault++) {
        if (fault == FAULT_SHARED_RACE && report->races_unknown)
            continue;
        for (size_t i = 0; i < MAX_FAULT_SITES && state->sites[fault][i].pc; i++) {
            struct fault_site site = state->sites[fault][i];
            site.pc = offset_of(code, site.pc);
            if (fault != FAULT_OUT_OF_BOUNDS)
                site.address -= state->shared_start;
            report->sites[fault][report->site_counts[fault]++] = site;
        }
    }
}

static void write_report(const struct launch *launch, const struct watch_state *state,
                         struct code_span code, struct watch_report *report) {
    unsigned used = state->shared_high - MIN(state->shared_start, state->shared_high);
    *report = (struct watch_report){
        .shared_bytes = shared_bytes_of(launch),
        .used_shared_bytes = used,
        .used_dynamic_bytes = used - MIN(dynamic_start(launch), used),
        .needed_granule_shift = (unsigned)__builtin_ctz(state->shared_widths | 1 << WORD_SHIFT),
        .races_unknown = used && (!state->finds_races || state->partial_barriers),
    };
    report_sites(state, code, report);
    for (size_t block = 0; block < SAMPLED_BLOCKS; block++) {
        uint32_t loading = state->loading_warps[block];
        report->loading_warps += (unsigned)__builtin_popcount(loading);
        report->silent_warps +=
            (unsigned)__builtin_popcount(loading & ~state->storing_warps[block]);
    }

    if (report->site_counts[FAULT_OUT_OF_BOUNDS] || report->site_counts[FAULT_SHARED_OUT_OF_BOUNDS])
        report->end = WATCH_FAULTED;
    else if (state->stopper.timed_out)
        report->end = WATCH_TIMED_OUT;
}

// Of the last block that had the first slot. No later block can have cut its record short.
static int count_unread(const struct launch *launch, const struct watch_state *state,
                        struct watch_report *report) {
    if (!state->slot_count)
        return STATUS_OK;

    uint64_t last_turn = howmany(volume(launch->shape.grid), state->slot_count);
    AUTO_FREE union shared_cell *cells = xcalloc(state->cells_per_slot, sizeof *cells);
    TRY_CU(cuMemcpyDtoH, cells, state->shared_cells, state->cells_per_slot * sizeof *cells);
    for (size_t i = 0; i < state->cells_per_slot; i++)
        if (cells[i].turn == last_turn && cells[i].unread)
            report->unread_shared_bytes += 1U << state->granule_shift;
    return STATUS_OK;
}

int watch_launch(const struct launch *launch, const struct watch_request *request,
                 struct watch_report *report) {
    size_t count = arrlenu(request->ranges);
    struct watch_state state = {.range_count = (uint32_t)count,
                                .has_barriers = launch->code->barriers > 0,
                                .strays_allowed = request->strays_allowed,
                                .stopper = patched_stopper(launch, request->limit_ns)};

    CUdevice device;
    TRY_CU(cuCtxGetDevice, &device);
    TRY(plan_shared(launch, device, request->granule_shift, &state));
    CUdeviceptr workspace;
    TRY(lay_out_workspace(launch, &state, &workspace));

    AUTO_FREE struct watched_range **order = xcalloc(count + 1, sizeof *order);
    AUTO_FREE struct watched_range *sorted = xcalloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        order[i] = &request->ranges[i];
    qsort(order, count, sizeof *order, compare_starts);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = *order[i];
        sorted[i].first_page = UINT32_MAX;
    }
    TRY_CU(cuMemcpyHtoD, workspace, &state, sizeof state);
    TRY_CU(cuMemcpyHtoD, state.ranges, sorted, (count + 1) * sizeof *sorted);

    struct code_span code = {0};
    if (shared_bytes_of(launch))
        TRY(data_scrub_shared());
    TRY(patched_begin(launch, PATCHES_CHECKING, workspace, &code));
    TRY(patched_end(launch, launch_run(launch, request->timeout_ns)));

    TRY_CU(cuMemcpyDtoH, &state, workspace, sizeof state);
    TRY_CU(cuMemcpyDtoH, sorted, state.ranges, (count + 1) * sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        *order[i] = sorted[i];
        if (sorted[i].race_pc)
            order[i]->race_pc = MIN(offset_of(code, sorted[i].race_pc), UNKNOWN_OFFSET - 1) + 1;
    }
    write_report(launch, &state, code, report);
    return count_unread(launch, &state, report);
}
