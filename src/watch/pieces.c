#include "watch/pieces.h"

#include "base/containers.h"
#include "cubin/basic_blocks.h"
#include "cubin/elf_file.h"

// Functions beyond this much code go uncounted.
enum { MAX_CALLED_BYTES = 4 << 20 };

static bool calls_other_sections(const struct cubin_kernel *kernel) {
    for (size_t at = 0; at + INSTRUCTION_BYTES <= kernel->code_bytes; at += INSTRUCTION_BYTES)
        if (opcode_of(kernel->code + at) == OPCODE_ABSOLUTE_CALL)
            return true;
    return false;
}

struct piece *pieces_list(const struct cubin *cubin, const struct cubin_kernel *kernel) {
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
    const unsigned char *key; // a piece's code
    struct code_marks value;
} * marked_code;

void count_mark_blocks(const struct cubin *cubin, const char *symbol) {
    const struct cubin_kernel *kernel = cubin_find(cubin, symbol);
    if (!kernel)
        return;

    struct marked_image image = hmget(images, cubin);
    if (!image.bytes)
        image = marked_image_of(cubin);
    AUTO_ARRAY struct piece *pieces = pieces_list(cubin, kernel);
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

size_t piece_marked_bytes(const struct piece *piece) {
    return MAX(piece->bytes, marks_of(piece).end);
}

void piece_plan(const struct piece *piece, struct site_plan *plans) {
    for (size_t i = 0; i < piece->bytes / INSTRUCTION_BYTES; i++)
        plans[i].form = opcode_access_form(piece->code + i * INSTRUCTION_BYTES);

    const struct basic_block *blocks = marks_of(piece).blocks;
    FOR_EACH (block, blocks)
        if (block->trampoline)
            plans[block->call / INSTRUCTION_BYTES].block_length =
                (block->end - block->start) / INSTRUCTION_BYTES;
}

// From sites to instructions

void count_site_add(struct count_site *sum, const struct count_site *more) {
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
            count_site_add(call, &sites[block->trampoline / INSTRUCTION_BYTES]);
        }
        for (uint32_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
            sites[at / INSTRUCTION_BYTES].tallies[TALLY_WARPS] = warps;
            sites[at / INSTRUCTION_BYTES].tallies[TALLY_IDLE_LANES] = idle_lanes;
        }
    }
}

// The tally of idle lanes follows that of the warps.
static uint64_t lanes_of(const struct count_site *site, enum tally_kind warps) {
    return WARP_LANES * site->tallies[warps] - site->tallies[warps + 1];
}

static bool has_hook(const unsigned char *code) {
    enum opcode_kind kind = opcode_kind(code);
    return kind >= OP_GLOBAL_LOAD && kind < OP_CONSTANT && kind != OP_SHUFFLE;
}

static struct counted_instruction count_instruction(const struct piece *piece, size_t offset,
                                                    const struct count_site *site) {
    struct counted_instruction counted = {
        .function = piece->symbol, .offset = offset, .site = *site};
    counted.lanes = lanes_of(site, site->tallies[TALLY_WARPS] ? TALLY_WARPS : TALLY_REQUESTS);
    counted.lanes_on =
        has_hook(piece->code + offset) ? lanes_of(site, TALLY_REQUESTS) : counted.lanes;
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
void piece_report(const struct piece *piece, struct count_site *sites,
                  struct count_report *report) {
    bool is_kernel = piece->place.first_site == 0;
    struct code_marks marks = marks_of(piece);
    spread_over_blocks(marks.blocks, sites);
    size_t count = piece->bytes / INSTRUCTION_BYTES;
    AUTO_FREE struct counted_instruction *all = xcalloc(count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = count_instruction(piece, i * INSTRUCTION_BYTES, &sites[i]);
    FOR_EACH (run, marks.runs)
        apply_predicate(piece, run, sites, all);

    for (size_t i = 0; i < count; i++) {
        report->has_runs |= is_kernel && sites[i].tallies[TALLY_WARPS];
        if (all[i].lanes)
            arrput(report->instructions, all[i]);
    }
}
