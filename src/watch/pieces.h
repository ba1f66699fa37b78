// The pieces of code that a counted launch may run, and their marks. The device counts at a site
// for each instruction and trampoline, and this turns those counts into the original instructions'.
#pragma once

#include "watch/count.h"

// The kernel, or a function with a section of its own.
struct piece {
    const char *symbol;        // the cubin's
    const unsigned char *code; // in the cubin's own image
    size_t bytes;
    struct counted_code place; // the caller's to set
};

// An stb_ds array with the kernel first. Only code built with -G or -rdc has others.
struct piece *pieces_list(const struct cubin *cubin, const struct cubin_kernel *kernel);
// With its trampolines, if count_mark_blocks() has given it any.
size_t piece_marked_bytes(const struct piece *piece);

// Both take the piece's own sites. The second changes them.
void piece_plan(const struct piece *piece, struct site_plan *plans);
void piece_report(const struct piece *piece, struct count_site *sites, struct count_report *report);

void count_site_add(struct count_site *sum, const struct count_site *more);
