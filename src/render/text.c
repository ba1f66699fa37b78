#include "render/text_layout.h"

#include "base/text.h"
#include "base/util.h"

enum { ONE_SCREEN_ROWS = 5 };

static const struct {
    const char *table;
    text_layout *layout;
} layouts[] = {
#define X(name) {#name, layout_##name},
#include "layouts.inc"
#undef X
};

const char *paint(const struct view *view, enum paint kind) {
    static const char *const codes[] = {"\033[0m", "\033[1m", "\033[2m", "\033[1;33m"};
    return view->colour ? codes[kind] : "";
}

void write_painted(FILE *out, const struct view *view, enum paint kind, const char *text) {
    fputs(paint(view, kind), out);
    text_write(out, text, ESCAPE_CONTROLS);
    fputs(paint(view, PAINT_PLAIN), out);
}

void write_title(FILE *out, const struct view *view, const struct table *table) {
    fprintf(out, "%s%s%s %s(%s)%s\n", paint(view, PAINT_BOLD), table->spec->title,
            paint(view, PAINT_PLAIN), paint(view, PAINT_DIM), table->spec->name,
            paint(view, PAINT_PLAIN));
}

void write_paragraph(FILE *out, const char *text, int indent, int width) {
    AUTO_FREE char *safe = text_escape(text, ESCAPE_CONTROLS);
    for (const char *line = safe; line && *line; line += strspn(line, " ")) {
        size_t bytes = text_fit(line, MAX(width - indent, 20));
        const char *space = line[bytes] ? memrchr(line, ' ', bytes + 1) : NULL;
        bytes = space && space > line ? (size_t)(space - line) : bytes;
        fprintf(out, "%*s%.*s\n", indent, "", (int)bytes, line);
        line += bytes;
    }
}

size_t text_rows(const struct view *view, const struct table *table) {
    // Saying that one row is hidden would take as much room as showing it.
    if (view->one_screen && !view->top && table->row_count > ONE_SCREEN_ROWS + 1)
        return ONE_SCREEN_ROWS;
    return view_rows(view, table);
}

void write_rows_left(FILE *out, const struct view *view, const struct table *table) {
    size_t left = table->row_count - text_rows(view, table);
    if (left)
        fprintf(out, "  %s… and %s more%s%s%s\n", paint(view, PAINT_DIM),
                format_count((int64_t)left).text, view->top ? "" : ": see -r ",
                view->top ? "" : table->spec->name, paint(view, PAINT_PLAIN));
}

void render_text(FILE *out, const struct view *view) {
    bool first = true;
    for (size_t i = 0; i < view->table_count; i++) {
        const struct table *table = view->tables[i];
        if (view->overview && !table->row_count)
            continue;
        text_layout *layout = layout_grid;
        for (size_t k = 0; k < COUNT_OF(layouts); k++)
            if (same_text(layouts[k].table, table->spec->name))
                layout = layouts[k].layout;
        fputs(first ? "" : "\n", out);
        first = false;
        (table->row_count ? layout : layout_grid)(out, view, table);
    }
}
