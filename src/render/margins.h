// Code with its time and memory traffic in the margin, for `source` and `instructions`.
#pragma once

#include "render/kernel_heading.h"

enum margin { TIME_MARGIN, LANES_MARGIN, SHARED_MARGIN, GLOBAL_MARGIN, MARGINS };

// Of some rows. A margin in which none of them has anything is 0 wide.
struct margins {
    FILE *out;
    const struct view *view;
    const struct table *table;
    int widths[MARGINS];
};

// Makes room for the row.
void margins_fit(struct margins *margins, size_t row);

// What in a row deserves a look.
enum row_interest { ROW_PLAIN, ROW_HAS_TRAFFIC, ROW_IS_COSTLY };

enum row_interest margins_interest(const struct table *table, size_t row);

// Each writes a line: the margins, a line number or an offset, and the text as far as it fits.
void margins_write_header(const struct margins *margins, const char *number, const char *text);
void margins_write_row(const struct margins *margins, size_t row, bool by_offset, const char *text);
// A row's line number and source, without its figures.
void margins_write_source(const struct margins *margins, size_t row);
