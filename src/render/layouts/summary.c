// The headline: each row's message as a paragraph.
#include "render/text_layout.h"

void layout_summary(FILE *out, const struct view *view, const struct table *table) {
    for (size_t row = 0; row < table->row_count; row++)
        write_paragraph(out, table_text(table, row, "message"), 0, view->width);
}
