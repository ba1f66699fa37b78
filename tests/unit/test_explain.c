// From machine code to lines and stalls. tests/cli/test_causes.py has the verdicts.
#include "unit.h"

#include "base/containers.h"
#include "cubin/line_table.h"
#include "explain/explanation.h"
#include "explain/listing.h"
#include "explain/stalls.h"

#include <elf.h>
#include <math.h>
#include <unistd.h>

extern const unsigned char access_patterns_cubin[];

#define HELPERS "_Z15through_helpersPKfPf"

static struct cubin real_cubin(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)access_patterns_cubin;
    return (struct cubin){.image = (unsigned char *)access_patterns_cubin,
                          .image_bytes = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr)};
}

// The first instruction of the line that holds the text.
static uint64_t offset_of(const char *text) {
    struct cubin cubin = real_cubin();
    struct line_table *table = line_table_read(cubin.image, cubin.image_bytes);
    AUTO_LISTING struct listing file = {0};
    uint64_t offset = 0;
    for (;; offset += 16) {
        struct source_place place = line_table_find(table, HELPERS, offset);
        assert_non_null(place.file);
        // Not the toolkit's headers, where __ldg and atomicAdd are.
        assert_true(ends_with(place.file, "access_patterns.cu"));
        listing_open(&file, place.file, place.file_bytes);
        if (strstr(listing_line(&file, place.line), text))
            break;
    }
    line_table_free(table);
    return offset;
}

TEST(an_inlined_header_counts_for_its_caller_in_every_kernel) {
    struct cubin cubin = real_cubin();
    const struct {
        const char *symbol;
        int lines;
    } kernels[] = {{HELPERS, 8}, {"_Z12count_thingsPi", 4}};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        struct evidence evidence = {0};
        evidence_open(&evidence, &cubin, kernels[i].symbol);
        assert_non_null(evidence.instructions);
        FOR_EACH (one, evidence.instructions)
            FOR_EACH (other, evidence.instructions)
                assert_true(one->place.line - other->place.line < kernels[i].lines);
        evidence_clear(&evidence);
    }
}

TEST(lines_are_read_where_relocations_link_to_no_symbol_table) {
    struct cubin cubin = real_cubin();
    AUTO_FREE char *image = xmemdup(cubin.image, cubin.image_bytes, cubin.image_bytes);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    Elf64_Shdr *sections = (Elf64_Shdr *)(image + header->e_shoff);
    for (int i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_RELA)
            sections[i].sh_link = 5; // as CUDA 12.0 writes it

    struct line_table *table = line_table_read(image, cubin.image_bytes);
    assert_non_null(line_table_find(table, HELPERS, 0).file);
    line_table_free(table);
}

TEST(records_add_up_on_their_instruction_and_those_of_other_code_are_left_out) {
    AUTO_FREE char *reply = NULL;
    size_t bytes;
    FILE *out = open_memstream(&reply, &bytes);
    struct instruction_record record = {.offset = offset_of("// atomic"), .counts = {3}};
    record_write(out, HELPERS, &record);
    record_write(out, "other", &record);
    record_write(out, HELPERS, &record);
    record.offset = 1 << 20;
    record_write(out, HELPERS, &record);
    fclose(out);

    struct cubin cubin = real_cubin();
    struct evidence evidence = {0};
    evidence_open(&evidence, &cubin, HELPERS);
    evidence_add_records(&evidence, reply, bytes);
    assert_true(evidence_total(&evidence, COUNT_RUNS) == 6);
    assert_int_equal(evidence.instructions[offset_of("// atomic") / 16].counts[COUNT_RUNS], 6);
    evidence_clear(&evidence);
}

// As nvdisasm prints an instruction: its low half, and then its high half.
static struct instruction instruction_of(size_t index, uint64_t low, uint64_t high) {
    struct instruction instruction = {.offset = index * INSTRUCTION_BYTES};
    memcpy(instruction.code, (uint64_t[]){low, high}, INSTRUCTION_BYTES);
    instruction.kind = opcode_kind(instruction.code);
    return instruction;
}

TEST(instructions_are_read_as_nvdisasm_reads_them) {
    // @P0 BRA 0xad0 at 0x970, and a jump to itself before and after Hopper
    int64_t bytes;
    assert_true(opcode_jumps(instruction_of(0, 0x540947, 0x001fea0003800000).code, 100, &bytes));
    assert_int_equal(bytes, 0xad0 - 0x980);
    assert_true(
        opcode_jumps(instruction_of(0, 0xfffffffc00fc7947, 0x000fc0000383ffff).code, 90, &bytes));
    assert_int_equal(bytes, -16);
    assert_true(
        opcode_jumps(instruction_of(0, 0xfffffff000007947, 0x000fc0000383ffff).code, 80, &bytes));
    assert_int_equal(bytes, -16);

    // HFMA2 R15, -RZ, RZ, 1.875, 0 only moves. HFMA2.MMA R9, R4, R5, R6 shares IADD's opcode.
    assert_int_equal(instruction_of(0, 0x3f800000ff0f7431, 0x000fc600000001ff).kind, OP_OTHER);
    struct instruction halves = instruction_of(0, 0x0000000504097235, 0x004fc60000000006);
    assert_int_equal(opcode_kind_on(halves.code, 90), OP_HALF);
    assert_int_equal(opcode_flops(halves.code), 4);
    assert_int_equal(opcode_kind_on(halves.code, 120), OP_INTEGER);

    // LDG.E.U16, I2F.U32.RP and I2F.S64
    assert_int_equal(
        opcode_access_bytes(instruction_of(0, 0x0000000a020b7981, 0x002f22000c1e1500).code), 2);
    assert_true(
        opcode_starts_division(instruction_of(0, 0x0000000200037306, 0x000e220000209000).code));
    assert_false(
        opcode_starts_division(instruction_of(0, 0x0000000600077312, 0x000e640000301400).code));
}

TEST(a_stall_is_charged_to_the_load_of_the_round_before) {
    const uint64_t code[][2] = {
        {0x00000008040e7981, 0x000e22000c1e1900}, // LDG, which holds scoreboard 0
        {0x0000000908087221, 0x002fca0000000000}, // FADD, which waits for 1: the loop starts here
        {0x00000008040e7981, 0x000e62000c1e1900}, // LDG, which holds 1
        {0x0000000000007b1d, 0x000fec0000010000}, // BAR
        {0xfffffffc00f00947, 0x000fea000383ffff}, // BRA
    };
    struct evidence evidence = {.architecture = 90};
    for (size_t i = 0; i < COUNT_OF(code); i++)
        arrput(evidence.instructions, instruction_of(i, code[i][0], code[i][1]));
    struct instruction *all = evidence.instructions;
    all[1].samples[STALL_MEMORY] = 70;
    all[4].samples[STALL_BARRIER] = 30;

    stalls_charge(&evidence);
    assert_true(stalls_in_kernel(&evidence) == 100);
    assert_true(all[2].charged[STALL_MEMORY] == 70 && all[3].charged[STALL_BARRIER] == 30);
    assert_string_equal(stall_words(STALL_MEMORY, all[2].kind), "global load");
    evidence_clear(&evidence);
}

TEST(source_text_is_the_same_however_it_was_saved_and_stale_text_is_withheld) {
    static const char saved[] = "\xef\xbb\xbf"
                                "a\tb\r\n\tc\r\n";
    char path[] = "source XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, saved, strlen(saved)), strlen(saved));
    close(descriptor);
    AUTO_LISTING struct listing file = {0};
    AUTO_LISTING struct listing stale = {0};
    listing_open(&file, path, strlen(saved));
    listing_open(&stale, path, strlen(saved) + 1);
    assert_string_equal(listing_line(&file, 1), "a   b");
    assert_string_equal(listing_line(&file, 2), "    c");
    assert_null(listing_line(&stale, 1));
    AUTO_FREE char *moved = concat("/built/elsewhere/", path, NULL);
    listing_open(&stale, moved, strlen(saved));
    unlink(path);
    assert_string_equal(listing_line(&stale, 2), "    c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inlined_header_counts_for_its_caller_in_every_kernel),
        cmocka_unit_test(lines_are_read_where_relocations_link_to_no_symbol_table),
        cmocka_unit_test(records_add_up_on_their_instruction_and_those_of_other_code_are_left_out),
        cmocka_unit_test(instructions_are_read_as_nvdisasm_reads_them),
        cmocka_unit_test(a_stall_is_charged_to_the_load_of_the_round_before),
        cmocka_unit_test(source_text_is_the_same_however_it_was_saved_and_stale_text_is_withheld),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
