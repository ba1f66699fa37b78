// For layouts that show a table kernel by kernel.
#pragma once

#include "render/text_layout.h"

// The first row after `first`, and before `end`, with another kernel or variant.
size_t kernel_rows_end(const struct table *table, size_t first, size_t end);
// A row's kernel and variant in bold, with `detail` after them, as a line.
void write_kernel_heading(FILE *out, const struct view *view, const struct table *table, size_t row,
                          const char *detail);
