// Kernel by kernel, with the values first, so that a long name needs no cutting.
#include "render/kernel_heading.h"

#include "base/text.h"
#include "base/util.h"

#include <math.h>

// A large value is shown as a count, held within the range of one.
static struct label format_value(struct cell cell) {
    struct label label = {"unknown"};
    if (cell.type == CELL_INTEGER || fabs(cell_number(cell)) >= 1e4)
        return format_count(llround(fmax(fmin(cell_number(cell), 9e18), -9e18)));
    if (cell.type == CELL_REAL)
        snprintf(label.text, sizeof label.text, "%.4g", cell.real);
    return label;
}

static void write_kernel(FILE *out, const struct view *view, const struct table *table,
                         size_t first, size_t end) {
    write_kernel_heading(out, view, table, first, "");
    for (size_t row = first; row < end; row++) {
        fprintf(out, "  %18s  ", format_value(table_get(table, row, "value")).text);
        text_write(out, table_text(table, row, "metric"), ESCAPE_CONTROLS);
        AUTO_FREE char *unit = text_escape(table_text(table, row, "unit"), ESCAPE_CONTROLS);
        fputs(style_code(view, STYLE_DIM), out);
        if (*unit)
            fprintf(out, " (%s)", unit);
        fprintf(out, "%s\n", style_code(view, STYLE_PLAIN));
    }
}

void layout_metrics(FILE *out, const struct view *view, const struct table *table) {
    write_by_kernel(out, view, table, write_kernel);
}
