// From counts to lines, findings and verdicts, on a real cubin with counts that are made up.
#include "unit.h"

#include "base/containers.h"
#include "cubin/line_table.h"
#include "explain/explanation.h"
#include "explain/listing.h"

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
    struct line_table *table = line_table_read(cubin.image, cubin.image_bytes);
    const struct {
        const char *symbol;
        int lines;
    } kernels[] = {{HELPERS, 8}, {"_Z12count_thingsPi", 4}};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        AUTO_ARRAY struct source_place *places = line_table_list(table, kernels[i].symbol);
        assert_non_null(places);
        FOR_EACH (place, places)
            FOR_EACH (other, places)
                assert_true(place->line - other->line < kernels[i].lines);
    }
    line_table_free(table);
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
        cmocka_unit_test(source_text_is_the_same_however_it_was_saved_and_stale_text_is_withheld),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
