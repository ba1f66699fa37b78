#include "watch/count.h"

#include "base/containers.h"
#include "watch/patched.h"
#include "watch/pieces.h"

enum {
    MAX_SHARDS = 32,
    MAX_SITE_BYTES = 4 << 20, // of all shards, unless one needs more
    MAX_WORK_BLOCKS = 1 << 14,
};

// Setting up

// One launch's counting.
struct counting {
    const struct launch *launch;
    struct piece *pieces; // stb_ds array
    CUdeviceptr workspace;
    struct count_state state; // the host's copy
};

static size_t warps_of_block(const struct launch *launch) {
    return howmany(volume(launch->shape.block), WARP_LANES);
}

static void choose_sizes(struct counting *counting) {
    struct count_state *state = &counting->state;
    FOR_EACH (piece, counting->pieces) {
        size_t bytes = piece_marked_bytes(piece);
        piece->place.first_site = state->site_count;
        piece->place.sites = (uint32_t)(bytes / INSTRUCTION_BYTES);
        state->site_count += piece->place.sites;
    }
    state->site_count++;

    uint64_t grid = volume(counting->launch->shape.grid);
    size_t shards = 1, shard_bytes = state->site_count * sizeof(struct count_site);
    while (shards < MIN(MAX_SHARDS, grid) && 2 * shards * shard_bytes <= MAX_SITE_BYTES)
        shards *= 2;
    state->shard_mask = (uint32_t)shards - 1;

    for (state->work_blocks = 1; state->work_blocks < MIN(grid, MAX_WORK_BLOCKS);)
        state->work_blocks *= 2;
}

static int lay_out_workspace(struct counting *counting) {
    struct count_state *state = &counting->state;
    size_t shards = state->shard_mask + 1;
    size_t warps = state->work_blocks * warps_of_block(counting->launch);
    const struct {
        uint64_t *address;
        size_t bytes;
    } parts[] = {
        {&state->functions, arrlenu(counting->pieces) * sizeof(struct counted_code)},
        {&state->plans, state->site_count * sizeof(struct site_plan)},
        {&state->shards, shards * sizeof(struct count_shard)},
        {&state->sites, shards * state->site_count * sizeof(struct count_site)},
        {&state->warp_work, warps * sizeof(struct warp_work)},
        {&state->block_clocks, state->work_blocks * sizeof(struct block_clock)},
        {&state->atomic_buckets, sizeof(uint32_t) << ATOMIC_BUCKET_BITS},
        {&state->footprints, 2 * sizeof(uint32_t) * FOOTPRINT_WORDS},
    };

    size_t end = sizeof *state;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i].address = roundup(end, LINE_BYTES);
        end = *parts[i].address + parts[i].bytes;
    }
    TRY(patched_workspace(end, &counting->workspace));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i].address += counting->workspace;
    return STATUS_OK;
}

static int compare_places(const void *a, const void *b) {
    return COMPARE(((const struct counted_code *)a)->pc, ((const struct counted_code *)b)->pc);
}

// A function that the driver has not loaded has no place.
static int upload(struct counting *counting) {
    struct count_state *state = &counting->state;
    AUTO_FREE struct site_plan *plans = xcalloc(state->site_count, sizeof *plans);
    AUTO_ARRAY struct counted_code *functions = NULL;
    FOR_EACH (piece, counting->pieces) {
        uint64_t bytes;
        piece_plan(piece, plans + piece->place.first_site);
        if (piece > counting->pieces &&
            !sanitizer_locate(counting->launch->module, piece->symbol, &piece->place.pc, &bytes))
            arrput(functions, piece->place);
    }

    SORT_ARRAY(functions, compare_places);
    state->kernel = counting->pieces->place;
    state->function_count = (uint32_t)arrlenu(functions);
    if (functions)
        TRY_CU(cuMemcpyHtoD, state->functions, functions, arrlenu(functions) * sizeof *functions);
    TRY_CU(cuMemcpyHtoD, state->plans, plans, state->site_count * sizeof *plans);
    return CHECK_CU(cuMemcpyHtoD, counting->workspace, state, sizeof *state);
}

// Reading the counts

static int read_sites(const struct counting *counting, struct count_report *report) {
    const struct count_state *state = &counting->state;
    size_t each = state->site_count, count = each * (state->shard_mask + 1);
    AUTO_FREE struct count_site *sites = xmalloc(count * sizeof *sites);
    TRY_CU(cuMemcpyDtoH, sites, state->sites, count * sizeof *sites);
    for (size_t i = each; i < count; i++)
        count_site_add(&sites[i % each], &sites[i]);

    FOR_EACH (piece, counting->pieces)
        piece_report(piece, sites + piece->place.first_site, report);
    return STATUS_OK;
}

// A warp that has ended early waits for nothing.
static struct block_work sum_block(const struct warp_work *warps, size_t count,
                                   struct block_clock clock) {
    uint32_t barriers = 0;
    for (size_t i = 0; i < count; i++)
        barriers = MAX(barriers, warps[i].barriers);

    double last_barrier = MAX(clock.at_barrier[0], clock.at_barrier[1]);
    struct block_work sum = {0};
    for (const struct warp_work *warp = warps; warp < warps + count; warp++) {
        double start =
            warp->barriers == barriers ? MAX(last_barrier, warp->earlier) : warp->earlier;
        sum.total += (double)warp->earlier + warp->recent;
        sum.longest_warp = MAX(sum.longest_warp, start + warp->recent);
        sum.waiting += start - warp->earlier;
    }
    return sum;
}

static int read_work(const struct counting *counting, struct count_report *report) {
    const struct count_state *state = &counting->state;
    size_t blocks = MIN(state->work_blocks, volume(counting->launch->shape.grid));
    size_t warps = warps_of_block(counting->launch);
    AUTO_FREE struct warp_work *work = xmalloc(blocks * warps * sizeof *work);
    AUTO_FREE struct block_clock *clocks = xmalloc(blocks * sizeof *clocks);
    TRY_CU(cuMemcpyDtoH, work, state->warp_work, blocks * warps * sizeof *work);
    TRY_CU(cuMemcpyDtoH, clocks, state->block_clocks, blocks * sizeof *clocks);

    for (size_t block = 0; block < blocks; block++)
        arrput(report->blocks, sum_block(work + block * warps, warps, clocks[block]));
    return STATUS_OK;
}

static int read_footprint(const struct count_state *state, struct count_report *report) {
    struct count_shard shards[MAX_SHARDS];
    TRY_CU(cuMemcpyDtoH, shards, state->shards, (state->shard_mask + 1) * sizeof *shards);
    for (size_t i = 0; i <= state->shard_mask; i++) {
        report->sectors_read += shards[i].sectors_read;
        report->sectors_written += shards[i].sectors_written;
    }
    return STATUS_OK;
}

static int run_and_read(struct counting *counting, int64_t timeout_ns,
                        struct count_report *report) {
    struct count_state *state = &counting->state;
    TRY(upload(counting));
    TRY(launch_run(counting->launch, timeout_ns));
    TRY_CU(cuMemcpyDtoH, state, counting->workspace, sizeof *state);

    report->cut_short = state->stopper.timed_out;
    report->blocks_started = state->blocks_started;
    TRY(read_sites(counting, report));
    TRY(read_footprint(state, report));
    return report->has_runs ? read_work(counting, report) : STATUS_OK;
}

int count_launch(const struct launch *launch, struct count_limits limits,
                 struct count_report *report) {
    AUTO_ARRAY struct piece *pieces = pieces_list(launch->cubin, launch->code);
    struct counting counting = {.launch = launch, .pieces = pieces};
    struct count_state *state = &counting.state;
    state->stopper = patched_stopper(launch, limits.limit_ns);
    state->enough_blocks = limits.enough_blocks;
    state->brief_limit_ns = MIN((uint64_t)limits.brief_limit_ns, state->stopper.limit_ns);
    choose_sizes(&counting);
    TRY(lay_out_workspace(&counting));

    struct code_span code = {0};
    TRY(patched_begin(launch, PATCHES_COUNTING, counting.workspace, &code));
    pieces->place.pc = code.pc;
    return patched_end(launch, run_and_read(&counting, limits.timeout_ns, report));
}

void count_report_clear(struct count_report *report) {
    arrfree(report->instructions);
    arrfree(report->blocks);
}
