// Makes machine code tell the Sanitizer API of each basic block that a warp runs.
//
// A basic block is a run of instructions that is entered only at its start and left only at its
// end. The API has no hook for that, but it has one for calls. So one instruction of each block
// moves to a trampoline behind the kernel's code, and a call takes its place:
//
//     0x120  FFMA R0, R0, R3, 0.5        0x120  CALL.REL.NOINC 0x800
//     0x130  @P0 BRA 0x100               0x130  @P0 BRA 0x100
//                                        0x800  FFMA R0, R0, R3, 0.5
//                                        0x810  BRA 0x130
//
// Short branches are compiled to predicates instead. Where several instructions share one, the
// first of them moves too, behind a prefetch of address 0 with that predicate. The API's hook for
// prefetches is called for the lanes that the predicate lets through.
//
// The call is only a jump, and uses no register and no stack. Every other instruction keeps its
// offset, and the kernel computes what it did. This is for sm_70 and later, and needs no GPU.
#pragma once

#include "cubin/cubin.h"

// All are offsets in the kernel's code.
struct basic_block {
    uint32_t start, end;
    uint32_t call;       // where the instruction was
    uint32_t trampoline; // where it is now; 0 if the block has none that can move
};

// Part of a block in which a predicate keeps its value. It starts with the instruction that moves.
struct predicated_run {
    uint32_t start, end;
    uint32_t trampoline; // where the prefetch is
};

// Both are stb_ds arrays, in the order of their trampolines.
struct code_marks {
    struct basic_block *blocks;
    struct predicated_run *runs;
    size_t end; // of the code with its trampolines
};

// A copy of a cubin's image that grows as its kernels are marked. The caller frees `bytes`.
struct marked_image {
    unsigned char *bytes;
    size_t size;
    int architecture;
};

struct marked_image marked_image_of(const struct cubin *cubin);

// Marks a kernel, or a function that has a section of its own, which must not have been marked
// before. If the code is not understood, it gives all zeros and leaves the image as it was.
struct code_marks basic_blocks_mark(struct marked_image *image, const char *symbol);
void code_marks_clear(struct code_marks *marks);

#define AUTO_CODE_MARKS __attribute__((cleanup(code_marks_clear)))
