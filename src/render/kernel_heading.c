#include "render/kernel_heading.h"

#include "base/containers.h"
#include "base/names.h"
#include "base/text.h"

// The first row after `first`, and before `end`, with another kernel or variant.
static size_t kernel_rows_end(const struct table *table, size_t first, size_t end) {
    size_t row = first;
    while (row < end &&
           same_text(table_text(table, row, "kernel"), table_text(table, first, "kernel")) &&
           same_text(table_text(table, row, "variant"), table_text(table, first, "variant")))
        row++;
    return row;
}

void write_by_kernel(FILE *out, const struct view *view, const struct table *table,
                     void (*write_kernel)(FILE *out, const struct view *view,
                                          const struct table *table, size_t first, size_t end)) {
    write_title(out, view, table);
    for (size_t first = 0, end; first < text_rows(view, table); first = end) {
        end = kernel_rows_end(table, first, text_rows(view, table));
        write_kernel(out, view, table, first, end);
    }
    write_rows_left(out, view, table);
}

void write_kernel_heading(FILE *out, const struct view *view, const struct table *table, size_t row,
                          const char *detail) {
    const char *variant = table_text(table, row, "variant");
    AUTO_FREE char *rest = concat(*variant ? "  " : "", variant, *detail ? "  " : "", detail, NULL);
    AUTO_FREE char *safe_rest = text_escape(rest, ESCAPE_CONTROLS);

    AUTO_FREE char *name = text_escape(table_text(table, row, "kernel"), ESCAPE_CONTROLS);
    AUTO_FREE char *brief = name_brief(name, MAX(view->width - 2 - text_width(safe_rest), 16));
    fprintf(out, "  %s%s%s%s\n", style_code(view, STYLE_BOLD), brief, style_code(view, STYLE_PLAIN),
            safe_rest);
}
