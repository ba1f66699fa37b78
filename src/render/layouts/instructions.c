// Machine code in its order, each run of it under the source line that it came from.
#include "render/margins.h"

#include "base/util.h"

static bool on_same_line(const struct table *table, size_t row, size_t other) {
    return table_number(table, row, "line") == table_number(table, other, "line") &&
           same_text(table_text(table, row, "file"), table_text(table, other, "file"));
}

static void write_kernel(FILE *out, const struct view *view, const struct table *table,
                         size_t first, size_t end) {
    struct margins margins = {out, view, table};
    for (size_t row = first; row < end; row++)
        margins_fit(&margins, row);

    write_kernel_heading(out, view, table, first, "");
    margins_write_header(&margins, "",
                         *table_text(table, first, "text") ? "" : "Install nvdisasm for the text.");
    for (size_t row = first; row < end; row++) {
        if (*table_text(table, row, "file") && (row == first || !on_same_line(table, row, row - 1)))
            margins_write_source(&margins, row);
        margins_write_row(&margins, row, true, table_text(table, row, "text"));
    }
}

void layout_instructions(FILE *out, const struct view *view, const struct table *table) {
    write_by_kernel(out, view, table, write_kernel);
}
