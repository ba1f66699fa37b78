#include "cubin/basic_blocks.h"

#include "base/containers.h"
#include "cubin/elf_growth.h"

// Instructions

struct instruction {
    uint64_t low, high;
};

enum {
    VOTE = 0x006,
    VOTEU = 0x086,
    END_OF_ARITHMETIC = 0x114, // below this, all compute on registers
    S2R = 0x119,
    ENDCOLLECTIVE = 0x11b,
    BSYNC = 0x141,
    BREAK = 0x142,
    CALL_ABSOLUTE = OPCODE_ABSOLUTE_CALL,
    CALL = OPCODE_CALL,
    BRA = OPCODE_BRANCH,
    WARPSYNC = 0x148,
    BRX = 0x149,
    JMP = 0x14a,
    JMX = 0x14c,
    EXIT = OPCODE_EXIT,
    RET = OPCODE_RETURN,
    BRXU = 0x158,
    LD = 0x180,
    STS = 0x188, // between those two are LDG, LDC, LDL, LDS, ST, STG and STL
};

enum { GUARD_SHIFT = 12, MIN_RUN_INSTRUCTIONS = 2 };

static const struct instruction PLAIN_BRA = {0x7947, 0x000fea0003800000};
static const struct instruction PLAIN_CALL = {0x7944, 0x000fea0003c00000};
static const struct instruction PLAIN_NOP = {0x7918, 0x000fc00000000000};
// CCTL.E.PF2 [RZ], without its predicate. A prefetch of no valid address does nothing.
static const struct instruction IDLE_PREFETCH = {0x00000000ff00098f, 0x000fea0000800100};
// These ask the SM to keep an instruction's operands at hand for the next.
static const uint64_t REUSE_FLAGS = UINT64_C(0xf) << 58;
// The scoreboards that it waits for.
static const uint64_t WAIT_MASK = UINT64_C(0x3f) << 52;

static struct instruction instruction_at(const unsigned char *code, size_t offset) {
    struct instruction instruction;
    memcpy(&instruction, code + offset, sizeof instruction);
    return instruction;
}

static unsigned operation_at(const unsigned char *code, size_t offset) {
    return opcode_of(code + offset);
}

// After these, other threads may be running than before.
static bool ends_block(unsigned operation) {
    static const unsigned enders[] = {BSYNC, BREAK, CALL_ABSOLUTE, CALL, BRA, WARPSYNC,
                                      BRX,   JMP,   JMX,           EXIT, RET, BRXU};
    for (size_t i = 0; i < COUNT_OF(enders); i++)
        if (operation == enders[i])
            return true;
    return false;
}

// Only what does the same wherever it stands, and what no record in the cubin refers to.
static bool can_move(unsigned operation) {
    if (operation < END_OF_ARITHMETIC)
        return operation != VOTE && operation != VOTEU;
    return operation == S2R || (operation >= LD && operation <= STS);
}

// A jump's distance counts 4-byte words from the next instruction. It lies in bits 34 to 81, and
// from sm_90 on its lowest byte comes apart, in bits 16 to 23.
enum { DISTANCE_SHIFT = 34, HIGH_DISTANCE_BITS = 18, LOW_BYTE_SHIFT = 16 };

static struct instruction aimed(struct instruction jump, size_t offset, size_t target,
                                int architecture) {
    int64_t words = ((int64_t)target - (int64_t)offset - INSTRUCTION_BYTES) / 4;
    if (architecture >= 90) {
        jump.low |= (uint64_t)(words & 0xff) << LOW_BYTE_SHIFT;
        words >>= 8;
    }
    jump.low |= (uint64_t)words << DISTANCE_SHIFT;
    if (words < 0)
        jump.high |= (1U << HIGH_DISTANCE_BITS) - 1;
    return jump;
}

// Finding the blocks

struct instruction_role {
    bool starts_block;
    bool must_stay;
};

// The driver writes addresses into some instructions as it loads them.
static void pin_relocated(const struct elf_file *file, const struct elf_section *code,
                          struct instruction_role *roles) {
    struct elf_section list;
    for (size_t index = 1; index < file->section_count; index++) {
        if (!elf_file_section(file, index, &list) || !list.data ||
            list.header.sh_info != code->index ||
            (list.header.sh_type != SHT_REL && list.header.sh_type != SHT_RELA))
            continue;

        size_t step = list.header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        for (size_t at = 0; at + step <= list.header.sh_size; at += step) {
            Elf64_Rel relocation;
            memcpy(&relocation, list.data + at, sizeof relocation);
            if (relocation.r_offset < code->header.sh_size)
                roles[relocation.r_offset / INSTRUCTION_BYTES].must_stay = true;
        }
    }
}

static void find_roles(const unsigned char *code, size_t count, int architecture,
                       struct instruction_role *roles) {
    // The first instruction sets the stack pointer, which a patch needs.
    roles[0].must_stay = true;

    // Backwards, since a collective region is known by its end. No jump may be put into one.
    bool collective = false;
    for (size_t i = count; i-- > 0;) {
        size_t offset = i * INSTRUCTION_BYTES;
        unsigned operation = operation_at(code, offset);
        if (operation == ENDCOLLECTIVE || operation == WARPSYNC)
            collective = operation == ENDCOLLECTIVE;
        roles[i].must_stay |= collective || !can_move(operation);
        roles[i + 1].starts_block |= ends_block(operation);

        if (operation != BRA && operation != CALL)
            continue;
        int64_t target = (int64_t)offset + INSTRUCTION_BYTES +
                         opcode_distance_bytes(code + offset, architecture);
        if (target >= 0 && (size_t)target < count * INSTRUCTION_BYTES)
            roles[target / INSTRUCTION_BYTES].starts_block = true;
    }
}

static void list_blocks(const struct instruction_role *roles, size_t count,
                        struct code_marks *marks) {
    for (uint32_t i = 0, offset = 0; i < count; i++, offset += INSTRUCTION_BYTES) {
        if (!i || roles[i].starts_block)
            arrput(marks->blocks, ((struct basic_block){.start = offset}));
        arrlast(marks->blocks).end = offset + INSTRUCTION_BYTES;
        if (!roles[i].must_stay)
            arrlast(marks->blocks).call = offset;
    }

    marks->end = count * INSTRUCTION_BYTES;
    FOR_EACH (block, marks->blocks)
        if (block->call) {
            block->trampoline = (uint32_t)marks->end;
            marks->end += 2 * sizeof(struct instruction);
        }
}

// Loads and stores have hooks of their own. Gives the run's end.
static uint32_t add_run(const unsigned char *code, const struct basic_block *block, uint32_t start,
                        struct code_marks *marks) {
    unsigned predicate = opcode_guard(code + start) % NEGATED, members = 0;
    uint32_t end = start;
    for (bool changed = false; end < block->end && !changed; end += INSTRUCTION_BYTES) {
        members += opcode_guard(code + end) % NEGATED == predicate &&
                   operation_at(code, end) < END_OF_ARITHMETIC;
        changed = opcode_may_set_predicate(code + end, predicate);
    }

    if (members >= MIN_RUN_INSTRUCTIONS) {
        arrput(marks->runs, ((struct predicated_run){start, end, (uint32_t)marks->end}));
        marks->end += 3 * sizeof(struct instruction);
    }
    return end;
}

static void list_runs(const unsigned char *code, const struct instruction_role *roles,
                      struct code_marks *marks) {
    uint32_t covered[ALWAYS] = {0}; // for each predicate, the end of its last run
    FOR_EACH (block, marks->blocks)
        for (uint32_t at = block->start; at < block->call; at += INSTRUCTION_BYTES) {
            unsigned predicate = opcode_guard(code + at) % NEGATED;
            if (predicate != ALWAYS && at >= covered[predicate] &&
                !roles[at / INSTRUCTION_BYTES].must_stay &&
                operation_at(code, at) < END_OF_ARITHMETIC)
                covered[predicate] = add_run(code, block, at, marks);
        }
}

// Marking

// An SM fetches instructions ahead, so code ends in padding. A multiple of this also keeps every
// later section aligned.
enum { PADDING_BYTES = 1024 };

static void put(unsigned char *code, size_t offset, struct instruction instruction) {
    memcpy(code + offset, &instruction, sizeof instruction);
}

// Moves an instruction to `target`, and puts there the way back. In its place comes a jump to
// `entry`.
static void move(const struct marked_image *image, unsigned char *code, size_t offset,
                 size_t target, struct instruction jump, size_t entry) {
    size_t before = offset - INSTRUCTION_BYTES, back = target + INSTRUCTION_BYTES;
    struct instruction previous = instruction_at(code, before),
                       moved = instruction_at(code, offset);
    if (operation_at(code, before) < END_OF_ARITHMETIC)
        previous.high &= ~REUSE_FLAGS;
    if (operation_at(code, offset) < END_OF_ARITHMETIC)
        moved.high &= ~REUSE_FLAGS;
    put(code, before, previous);

    put(code, target, moved);
    put(code, back, aimed(PLAIN_BRA, back, offset + INSTRUCTION_BYTES, image->architecture));
    put(code, offset, aimed(jump, offset, entry, image->architecture));
}

static void write_trampolines(const struct marked_image *image, unsigned char *code,
                              const struct code_marks *marks) {
    FOR_EACH (block, marks->blocks)
        if (block->trampoline)
            move(image, code, block->call, block->trampoline, PLAIN_CALL, block->trampoline);

    FOR_EACH (run, marks->runs) {
        // It waits as the instruction does, whose predicate may be on its way.
        struct instruction prefetch = IDLE_PREFETCH;
        prefetch.low |= opcode_guard(code + run->start) << GUARD_SHIFT;
        prefetch.high |= instruction_at(code, run->start).high & WAIT_MASK;
        put(code, run->trampoline, prefetch);
        move(image, code, run->start, run->trampoline + INSTRUCTION_BYTES, PLAIN_BRA,
             run->trampoline);
    }
}

struct marked_image marked_image_of(const struct cubin *cubin) {
    return (struct marked_image){.bytes =
                                     xmemdup(cubin->image, cubin->image_bytes, cubin->image_bytes),
                                 .size = cubin->image_bytes,
                                 .architecture = cubin->architecture};
}

static bool is_code(const struct elf_section *section) {
    enum { MAX_CODE_BYTES = 1 << 28 };
    size_t bytes = section->header.sh_size;
    return section->data && section->header.sh_offset >= sizeof(Elf64_Ehdr) && bytes &&
           bytes < MAX_CODE_BYTES && bytes % INSTRUCTION_BYTES == 0;
}

// Fills in the two sections, whose `data` and `name` are of no use afterwards.
static bool find_marks(const struct marked_image *image, const char *symbol,
                       struct elf_section *code, struct elf_section *symbols,
                       struct code_marks *marks) {
    AUTO_FREE char *name = concat(".text.", symbol, NULL);
    AUTO_ELF_FILE struct elf_file file;
    if (!elf_file_open(image->bytes, image->size, &file) || !elf_file_find(&file, name, code) ||
        !is_code(code) || !elf_file_find(&file, ".symtab", symbols) ||
        !elf_can_grow(&file, symbols))
        return false;

    size_t count = code->header.sh_size / INSTRUCTION_BYTES;
    AUTO_FREE struct instruction_role *roles = xcalloc(count + 1, sizeof *roles);
    find_roles(code->data, count, image->architecture, roles);
    pin_relocated(&file, code, roles);
    list_blocks(roles, count, marks);
    list_runs(code->data, roles, marks);
    return true;
}

struct code_marks basic_blocks_mark(struct marked_image *image, const char *symbol) {
    struct code_marks marks = {0};
    struct elf_section code, symbols;
    if (image->architecture < 70 || !find_marks(image, symbol, &code, &symbols, &marks))
        return marks;

    size_t added = marks.end - code.header.sh_size;
    added = roundup(added + PADDING_BYTES / 4, PADDING_BYTES);
    elf_grow_code(&image->bytes, &image->size, &code, &symbols, added);

    unsigned char *grown = image->bytes + code.header.sh_offset;
    for (size_t at = 0; at < added; at += INSTRUCTION_BYTES)
        put(grown, code.header.sh_size + at, PLAIN_NOP);
    write_trampolines(image, grown, &marks);
    return marks;
}

void code_marks_clear(struct code_marks *marks) {
    arrfree(marks->blocks);
    arrfree(marks->runs);
}
