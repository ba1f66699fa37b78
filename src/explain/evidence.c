#include "explain/evidence.h"

#include "base/containers.h"
#include "cubin/functions.h"
#include "cubin/traits.h"

#include <math.h>

// Where a function's instructions are in the evidence. One that the cubin lacks has none.
struct listed_function {
    char *symbol;
    const char *owner;
    size_t first, count; // of its whole section
    uint64_t start;
};

struct code_index {
    struct elf_file file;
    struct line_table *lines;
    struct listed_function *functions; // stb_ds array
};

static void list_section(struct evidence *evidence, const struct function_code *section) {
    uint64_t start = line_table_start(evidence->code->lines, section->owner);
    for (size_t at = 0; at + INSTRUCTION_BYTES <= section->bytes; at += INSTRUCTION_BYTES) {
        struct instruction instruction = {
            .function = section->owner,
            .offset = at,
            .kind = opcode_kind_on(section->code + at, evidence->architecture),
            .place = line_table_at(evidence->code->lines, start, at)};
        memcpy(instruction.code, section->code + at, INSTRUCTION_BYTES);
        arrput(evidence->instructions, instruction);
    }
}

static const struct listed_function *find_function(struct evidence *evidence, const char *symbol) {
    struct code_index *index = evidence->code;
    FOR_EACH (function, index->functions)
        if (same_text(function->symbol, symbol))
            return function;

    struct listed_function added = {.symbol = xstrdup(symbol),
                                    .first = arrlenu(evidence->instructions)};
    struct function_code section;
    if (function_code_find(&index->file, symbol, &section)) {
        added.owner = section.owner;
        added.count = section.bytes / INSTRUCTION_BYTES;
        added.start = section.start;
        FOR_EACH (function, index->functions)
            if (function->owner == section.owner)
                added.first = function->first;
        if (added.first == arrlenu(evidence->instructions))
            list_section(evidence, &section);
    }
    arrput(index->functions, added);
    return &arrlast(index->functions);
}

void evidence_open(struct evidence *evidence, const struct cubin *cubin, const char *symbol) {
    evidence->code = xcalloc(1, sizeof *evidence->code);
    elf_file_open(cubin->image, cubin->image_bytes, &evidence->code->file);
    evidence->code->lines = line_table_read(cubin->image, cubin->image_bytes);
    find_function(evidence, symbol);
}

void evidence_clear(struct evidence *evidence) {
    struct code_index *index = evidence->code;
    if (index) {
        FOR_EACH (function, index->functions)
            free(function->symbol);
        arrfree(index->functions);
        line_table_free(index->lines);
        elf_file_close(&index->file);
        free(index);
    }
    FOR_EACH (instruction, evidence->instructions)
        free(instruction->text);
    arrfree(evidence->instructions);
    arrfree(evidence->values);
    arrfree(evidence->blocks);
    *evidence = (struct evidence){0};
}

struct instruction *evidence_instruction(struct evidence *evidence, const char *function,
                                         uint64_t offset) {
    if (!evidence->code)
        return NULL;
    const struct listed_function *listed = find_function(evidence, function);
    uint64_t index = (listed->start + offset) / INSTRUCTION_BYTES;
    return index < listed->count ? &evidence->instructions[listed->first + index] : NULL;
}

void evidence_add_records(struct evidence *evidence, const char *reply, size_t bytes) {
    const char *function;
    struct instruction_record record;
    for (const char *at = reply; record_read(&at, reply + bytes, &function, &record);) {
        struct instruction *instruction = evidence_instruction(evidence, function, record.offset);
        if (!instruction)
            continue;
        for (int count = 0; count < INSTRUCTION_COUNTS; count++)
            instruction->counts[count] += record.counts[count];
        for (int stall = 0; stall < STALLS; stall++)
            instruction->samples[stall] += record.samples[stall];
    }
}

double evidence_total(const struct evidence *evidence, enum instruction_count count) {
    double total = 0;
    FOR_EACH (instruction, evidence->instructions)
        total += (double)instruction->counts[count];
    return total;
}

unsigned evidence_traits(const struct evidence *evidence) {
    unsigned traits = 0;
    FOR_EACH (instruction, evidence->instructions)
        if (instruction->counts[COUNT_RUNS])
            traits |= traits_of_code(instruction->code, INSTRUCTION_BYTES);
    return traits;
}

bool evidence_ran(const struct evidence *evidence, enum opcode_kind kind) {
    FOR_EACH (instruction, evidence->instructions)
        if (instruction->kind == kind && instruction->counts[COUNT_RUNS])
            return true;
    return false;
}

double evidence_block_warps(const struct evidence *evidence) {
    return ceil((double)volume(evidence->shape.block) / WARP_LANES);
}

double evidence_waves(const struct evidence *evidence) {
    double slots = (double)evidence->peaks.sms * evidence->occupancy.blocks;
    return slots ? (double)volume(evidence->shape.grid) / slots : NAN;
}

double evidence_metric(const struct evidence *evidence, enum usual_metric metric) {
    return evidence->values ? evidence->values[metric].value : NAN;
}
