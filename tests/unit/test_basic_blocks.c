// Marking the basic blocks of real machine code.
#include "unit.h"

#include "base/containers.h"
#include "cubin/basic_blocks.h"

#include <elf.h>

extern const unsigned char checked_cubin[];

enum { CCTL = 0x18f, CALL = 0x144, EXIT = 0x14d, REUSE_BYTE = 15 };

static size_t target_of(const struct cubin_kernel *kernel, size_t offset) {
    return offset + INSTRUCTION_BYTES + (size_t)opcode_distance_bytes(kernel->code + offset, 90);
}

static bool starts_block(const struct basic_block *blocks, size_t offset) {
    FOR_EACH (block, blocks)
        if (block->start == offset)
            return true;
    return false;
}

// Gives the offset at which the instruction now is.
static size_t follow_prefetch(const struct cubin_kernel *old, const struct cubin_kernel *marked,
                              const struct predicated_run *run) {
    size_t prefetch = target_of(marked, run->start);
    assert_int_equal(prefetch, run->trampoline);
    assert_int_equal(opcode_of(marked->code + prefetch), CCTL);
    assert_int_equal(opcode_guard(marked->code + prefetch), opcode_guard(old->code + run->start));
    return prefetch + INSTRUCTION_BYTES;
}

// Following the jumps out and back must give just the instructions that the block had.
static void check_block(const struct cubin_kernel *old, const struct cubin_kernel *marked,
                        const struct code_marks *marks, const struct basic_block *block) {
    for (size_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
        size_t place = at;
        if (block->trampoline && at == block->call) {
            assert_int_equal(opcode_of(marked->code + at), CALL);
            place = target_of(marked, at);
            assert_int_equal(place, block->trampoline);
        }
        FOR_EACH (run, marks->runs)
            if (run->start == at)
                place = follow_prefetch(old, marked, run);
        if (place != at) {
            assert_true(place >= old->code_bytes);
            assert_int_equal(target_of(marked, place + INSTRUCTION_BYTES), at + INSTRUCTION_BYTES);
        }
        assert_memory_equal(marked->code + place, old->code + at, REUSE_BYTE);

        int64_t distance;
        bool jumps = opcode_jumps(old->code + at, 90, &distance);
        if (jumps)
            assert_true(starts_block(marks->blocks, target_of(old, at)));
        if (jumps || opcode_of(old->code + at) == EXIT)
            assert_int_equal(at + INSTRUCTION_BYTES, block->end);
        if (opcode_kind(old->code + at) == OP_FLOAT)
            assert_true(block->trampoline);
    }
}

TEST(every_kernel_of_a_cubin_keeps_its_instructions_and_its_resources) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)checked_cubin;
    struct cubin old, marked;
    size_t bytes = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    assert_int_equal(cubin_read(checked_cubin, bytes, &old), 0);

    struct marked_image image = marked_image_of(&old);
    AUTO_ARRAY struct code_marks *lists = NULL;
    FOR_EACH (kernel, old.kernels)
        arrput(lists, basic_blocks_mark(&image, kernel->symbol));
    assert_null(basic_blocks_mark(&image, "no_such_kernel").blocks);
    assert_int_equal(cubin_read(image.bytes, image.size, &marked), 0);

    size_t runs = 0;
    FOR_EACH (kernel, old.kernels) {
        AUTO_CODE_MARKS struct code_marks marks = lists[kernel - old.kernels];
        const struct cubin_kernel *twin = cubin_find(&marked, kernel->symbol);
        assert_non_null(marks.blocks);
        assert_int_equal(arrlast(marks.blocks).end, kernel->code_bytes);
        assert_true(twin->code_bytes > marks.end);
        assert_int_equal(twin->registers, kernel->registers);
        assert_int_equal(arrlen(twin->slots), arrlen(kernel->slots));
        FOR_EACH (block, marks.blocks)
            check_block(kernel, twin, &marks, block);
        runs += arrlenu(marks.runs);
    }
    assert_true(runs > 10);
    free(image.bytes);
    cubin_clear(&old);
    cubin_clear(&marked);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_of_a_cubin_keeps_its_instructions_and_its_resources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
