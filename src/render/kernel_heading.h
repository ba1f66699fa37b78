// For layouts that show a table kernel by kernel.
#pragma once

#include "render/text_layout.h"

// Writes the table's title, and has the function write each kernel's rows, which end before `end`.
void write_by_kernel(FILE *out, const struct view *view, const struct table *table,
                     void (*write_kernel)(FILE *out, const struct view *view,
                                          const struct table *table, size_t first, size_t end));
// A row's kernel and variant in bold, with `detail` after them, as a line.
void write_kernel_heading(FILE *out, const struct view *view, const struct table *table, size_t row,
                          const char *detail);
