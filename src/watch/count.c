#include "watch/count.h"

#include "base/containers.h"
#include "cubin/basic_blocks.h"
#include "cubin/elf_file.h"
#include "watch/patched.h"

enum {
    MAX_SHARDS = 32,
    MAX_SITE_BYTES = 4 << 20, // of all shards, unless one needs more
    MAX_CALLED_BYTES = 4 << 20,
    MAX_WORK_BLOCKS = 1 << 15,
    CACHE_LINE_BYTES = 128,
    LANES = 32,
};

// The code that a launch may run

// The kernel, or a function with a section of its own.
struct piece {
    const char *symbol;        // the cubin's
    const unsigned char *code; // in the cubin's own image
    size_t bytes;
    struct counted_code place; // once it is loaded
};

static bool calls_other_sections(const struct cubin_kernel *kernel) {
    enum { CALL_ABSOLUTE = 0x143 };
    for (size_t at = 0; at + INSTRUCTION_BYTES <= kernel->code_bytes; at += INSTRUCTION_BYTES)
        if (opcode_of(kernel->code + at) == CALL_ABSOLUTE)
            return true;
    return false;
}

// An stb_ds array with the kernel first. Only code built with -G or -rdc has others.
static struct piece *list_pieces(const struct cubin *cubin, const struct cubin_kernel *kernel) {
    struct piece *pieces = NULL;
    arrput(pieces, ((struct piece){kernel->symbol, kernel->code, kernel->code_bytes}));
    AUTO_ELF_FILE struct elf_file file = {0};
    if (calls_other_sections(kernel))
        elf_file_open(cubin->image, cubin->image_bytes, &file);

    for (size_t index = 1, bytes = 0; index < file.section_count && bytes < MAX_CALLED_BYTES;
         index++) {
        struct elf_section section;
        if (!elf_file_section(&file, index, &section) || !section.data ||
            !starts_with(section.name, ".text."))
            continue;
        struct piece piece = {section.name + strlen(".text."), section.data,
                              section.header.sh_size};
        if (!cubin_find(cubin, piece.symbol)) {
            arrput(pieces, piece);
            bytes += piece.bytes;
        }
    }
    return pieces;
}

// Both last as long as the worker.
static struct {
    const struct cubin *key;
    struct marked_image value;
} * images;
static struct {
    const unsigned char *key;  // a piece's code
    struct code_marks value;
} * marked_code;

void count_mark_blocks(const struct cubin *cubin, const char *symbol) {
    const struct cubin_kernel *kernel = cubin_find(cubin, symbol);
    if (!kernel)
        return;

    struct marked_image image = hmget(images, cubin);
    if (!image.bytes)
        image = marked_image_of(cubin);
    AUTO_ARRAY struct piece *pieces = list_pieces(cubin, kernel);
    FOR_EACH (piece, pieces) {
        if (hmgeti(marked_code, piece->code) >= 0)
            continue;
        struct code_marks marks = basic_blocks_mark(&image, piece->symbol);
        hmput(marked_code, piece->code, marks);
    }
    hmput(images, cubin, image);
    launch_replace_image(cubin, image.bytes);
}

// All zeros if it is not marked.
static struct code_marks marks_of(const struct piece *piece) {
    return hmget(marked_code, piece->code);
}

// Setting up

// One launch's counting.
struct counting {
    const struct launch *launch;
    struct piece *pieces; // stb_ds array
    CUdeviceptr workspace;
    struct count_state state; // the host's copy
};

static size_t warps_of_block(const struct launch *launch) {
    return howmany(volume(launch->shape.block), LANES);
}

static void choose_sizes(struct counting *counting) {
    struct count_state *state = &counting->state;
    FOR_EACH (piece, counting->pieces) {
        size_t bytes = MAX(piece->bytes, marks_of(piece).end);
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
        {&state->warp_work, warps * sizeof(uint32_t)},
        {&state->atomic_buckets, sizeof(uint32_t) << ATOMIC_BUCKET_BITS},
        {&state->footprints, 2 * sizeof(uint32_t) * FOOTPRINT_WORDS},
    };

    size_t end = sizeof *state;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i].address = roundup(end, CACHE_LINE_BYTES);
        end = *parts[i].address + parts[i].bytes;
    }
    TRY(patched_workspace(end, &counting->workspace));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i].address += counting->workspace;
    return STATUS_OK;
}

static void plan_piece(const struct piece *piece, struct site_plan *plans) {
    for (size_t i = 0; i < piece->bytes / INSTRUCTION_BYTES; i++)
        plans[i].form = opcode_access_form(piece->code + i * INSTRUCTION_BYTES);

    const struct basic_block *blocks = marks_of(piece).blocks;
    FOR_EACH (block, blocks)
        if (block->trampoline)
            plans[block->call / INSTRUCTION_BYTES].block_length =
                (block->end - block->start) / INSTRUCTION_BYTES;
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
        plan_piece(piece, plans + piece->place.first_site);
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

static void add_site(struct count_site *sum, const struct count_site *more) {
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        sum->tallies[kind] += more->tallies[kind];
    sum->hottest_address = MAX(sum->hottest_address, more->hottest_address);
}

// Gives each instruction its block's runs, and takes the moved ones back to their places. A block
// without a mark has only jumps and the like, and is taken to run as often as the next.
static void spread_over_blocks(const struct basic_block *blocks, struct count_site *sites) {
    unsigned long long warps = 0, idle_lanes = 0;
    for (size_t index = arrlenu(blocks); index-- > 0;) {
        const struct basic_block *block = &blocks[index];
        if (block->trampoline) {
            struct count_site *call = &sites[block->call / INSTRUCTION_BYTES];
            warps = call->tallies[TALLY_WARPS];
            idle_lanes = call->tallies[TALLY_IDLE_LANES];
            add_site(call, &sites[block->trampoline / INSTRUCTION_BYTES]);
        }
        for (uint32_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
            sites[at / INSTRUCTION_BYTES].tallies[TALLY_WARPS] = warps;
            sites[at / INSTRUCTION_BYTES].tallies[TALLY_IDLE_LANES] = idle_lanes;
        }
    }
}

// The tally of idle lanes follows that of the warps.
static uint64_t lanes_of(const struct count_site *site, enum tally_kind warps) {
    return LANES * site->tallies[warps] - site->tallies[warps + 1];
}

static bool has_hook(const unsigned char *code) {
    enum opcode_kind kind = opcode_kind(code);
    return kind >= OP_GLOBAL_LOAD && kind < OP_CONSTANT && kind != OP_SHUFFLE;
}

static struct counted_instruction count_instruction(const struct piece *piece, size_t offset,
                                                    const struct count_site *site) {
    struct counted_instruction counted = {.function = piece->symbol, .offset = offset, .site = *site};
    counted.lanes = lanes_of(site, site->tallies[TALLY_WARPS] ? TALLY_WARPS : TALLY_REQUESTS);
    counted.lanes_on = has_hook(piece->code + offset) ? lanes_of(site, TALLY_REQUESTS) : counted.lanes;
    return counted;
}

static void apply_predicate(const struct piece *piece, const struct predicated_run *run,
                            const struct count_site *sites, struct counted_instruction *all) {
    uint64_t passed = lanes_of(&sites[run->trampoline / INSTRUCTION_BYTES], TALLY_REQUESTS);
    unsigned guard = opcode_guard(piece->code + run->start);
    for (uint32_t at = run->start; at < run->end; at += INSTRUCTION_BYTES) {
        struct counted_instruction *counted = &all[at / INSTRUCTION_BYTES];
        unsigned own = opcode_guard(piece->code + at);
        // In a launch that was cut short, the two need not agree.
        uint64_t on = MIN(passed, counted->lanes);
        if (own % NEGATED == guard % NEGATED && !has_hook(piece->code + at))
            counted->lanes_on = own == guard ? on : counted->lanes - on;
    }
}

// No mark is met if the driver loads other code, as it may to adapt a cubin to a later GPU.
static void report_piece(const struct piece *piece, struct count_site *sites,
                         struct count_report *report) {
    struct code_marks marks = marks_of(piece);
    spread_over_blocks(marks.blocks, sites);
    size_t count = piece->bytes / INSTRUCTION_BYTES;
    AUTO_FREE struct counted_instruction *all = xcalloc(count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = count_instruction(piece, i * INSTRUCTION_BYTES, &sites[i]);
    FOR_EACH (run, marks.runs)
        apply_predicate(piece, run, sites, all);

    for (size_t i = 0; i < count; i++) {
        report->has_runs |= sites[i].tallies[TALLY_WARPS] != 0;
        if (all[i].lanes)
            arrput(report->instructions, all[i]);
    }
}

static int read_sites(const struct counting *counting, struct count_report *report) {
    const struct count_state *state = &counting->state;
    size_t each = state->site_count, count = each * (state->shard_mask + 1);
    AUTO_FREE struct count_site *sites = xmalloc(count * sizeof *sites);
    TRY_CU(cuMemcpyDtoH, sites, state->sites, count * sizeof *sites);
    for (size_t i = each; i < count; i++)
        add_site(&sites[i % each], &sites[i]);

    FOR_EACH (piece, counting->pieces)
        report_piece(piece, sites + piece->place.first_site, report);
    return STATUS_OK;
}

static int read_work(const struct counting *counting, struct count_report *report) {
    const struct launch *launch = counting->launch;
    size_t blocks = MIN(counting->state.work_blocks, volume(launch->shape.grid));
    size_t warps = warps_of_block(launch);
    AUTO_FREE uint32_t *work = xmalloc(blocks * warps * sizeof *work);
    TRY_CU(cuMemcpyDtoH, work, counting->state.warp_work, blocks * warps * sizeof *work);

    for (size_t block = 0; block < blocks; block++) {
        struct block_work sum = {0};
        for (size_t warp = block * warps; warp < (block + 1) * warps; warp++) {
            sum.total += work[warp];
            sum.longest_warp = MAX(sum.longest_warp, work[warp]);
        }
        arrput(report->blocks, sum);
    }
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
    AUTO_ARRAY struct piece *pieces = list_pieces(launch->cubin, launch->code);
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
