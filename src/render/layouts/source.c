// Source text, with the time and the memory traffic of each line in its margin.
#include "render/margins.h"

#include "base/util.h"

enum { MAX_LINES_IN_OVERVIEW = 60, MAX_OFFSETS_IN_OVERVIEW = 16 };

static bool lacks_line(const struct table *table, size_t row) {
    return table_get(table, row, "line").type == CELL_NULL;
}

// An overview shows less of a long kernel. Without line information, the rows are instructions.
static enum row_interest least_shown(const struct view *view, const struct table *table,
                                     size_t first, size_t end) {
    bool by_offset = lacks_line(table, first);
    if (!view->overview ||
        end - first <= (by_offset ? MAX_OFFSETS_IN_OVERVIEW : MAX_LINES_IN_OVERVIEW))
        return ROW_PLAIN;
    return by_offset ? ROW_IS_COSTLY : ROW_HAS_TRAFFIC;
}

static void write_kernel(FILE *out, const struct view *view, const struct table *table,
                         size_t first, size_t end) {
    enum row_interest least = least_shown(view, table, first, end);
    struct margins margins = {out, view, table};
    for (size_t row = first; row < end; row++)
        margins_fit(&margins, row);

    write_kernel_heading(out, view, table, first, "");
    const char *path = NULL;
    for (size_t row = first; row < end; row++) {
        if (margins_interest(table, row) < least)
            continue;
        if (!path || !same_text(path, table_text(table, row, "file"))) {
            path = table_text(table, row, "file");
            margins_write_header(&margins, *path ? "Line" : "Offset", basename(path));
        }
        margins_write_row(&margins, row, lacks_line(table, row), table_text(table, row, "source"));
    }

    if (least != ROW_PLAIN)
        fprintf(out, "  %s… only code with %s is shown; -r source shows all%s\n",
                style_code(view, STYLE_DIM),
                least == ROW_IS_COSTLY ? "much time or waste" : "much time or any traffic",
                style_code(view, STYLE_PLAIN));
}

void layout_source(FILE *out, const struct view *view, const struct table *table) {
    write_by_kernel(out, view, table, write_kernel);
}
