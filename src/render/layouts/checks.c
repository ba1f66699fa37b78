#include "render/text_layout.h"

#include "base/text.h"
#include "base/util.h"

void layout_checks(FILE *out, const struct view *view, const struct table *table) {
    for (size_t row = 0; row < text_rows(view, table); row++) {
        const char *status = table_text(table, row, "status");
        fputs(paint(view, PAINT_BOLD), out);
        text_write(out, table_text(table, row, "check"), ESCAPE_CONTROLS);
        fprintf(out, "%s: %s", paint(view, PAINT_PLAIN),
                paint(view, same_text(status, "ok") ? PAINT_PLAIN : PAINT_WARNING));
        text_write(out, status, ESCAPE_CONTROLS);
        fprintf(out, "%s\n", paint(view, PAINT_PLAIN));
        write_paragraph(out, table_text(table, row, "message"), 2, view->width);
    }
}
