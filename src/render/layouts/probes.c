// Each probe's single figures as lines, and its curves side by side, a line for each x.
#include "render/text_layout.h"

#include "base/text.h"
#include "base/util.h"
#include "render/quantity.h"

#include <math.h>

enum { NAME_WIDTH = 30, VALUE_WIDTH = 15, X_WIDTH = 9, POINT_WIDTH = 22 };

static const char FIRST_CALL[] = ", first call";

// A negative width pads on the right.
static void write_padded(FILE *out, const char *text, int width) {
    AUTO_FREE char *safe = text_escape(text, ESCAPE_CONTROLS);
    int padding = MAX(abs(width) - text_width(safe), 0);
    fprintf(out, "%*s%s%*s", width > 0 ? padding : 0, "", safe, width < 0 ? padding : 0, "");
}

static struct label format_value(const struct table *table, size_t row) {
    return format_quantity(table_number(table, row, "value"), table_text(table, row, "unit"));
}

static struct label format_share(const char *format, double fraction) {
    struct label label = {""};
    if (isfinite(fraction))
        snprintf(label.text, sizeof label.text, format, 100 * fraction);
    return label;
}

static struct label format_spread(const struct table *table, size_t row) {
    double half = (table_number(table, row, "high") - table_number(table, row, "low")) / 2;
    double fraction = half / table_number(table, row, "value");
    return format_share(fraction < 0.0995 ? "±%.1f%%" : "±%.0f%%", fraction);
}

// A call's first time shares the line of its steady one. Returns the next row.
static size_t write_figure(FILE *out, const struct view *view, const struct table *table,
                           size_t row, size_t end) {
    fputs("  ", out);
    write_padded(out, table_text(table, row, "case"), -NAME_WIDTH);
    write_padded(out, format_value(table, row).text, VALUE_WIDTH);
    struct label spread = format_spread(table, row);
    struct label peak = format_share("  %.0f%% of peak", table_number(table, row, "of_peak"));
    const char *note = table_text(table, row, "note");
    bool first = row + 1 < end && ends_with(table_text(table, row + 1, "case"), FIRST_CALL);
    if (*spread.text || *note)
        write_padded(out, spread.text, 8);
    fputs(peak.text, out);
    if (first) {
        fputs("  first", out);
        write_padded(out, format_value(table, row + 1).text, 9);
    }
    if (*note) {
        fputs("  ", out);
        write_painted(out, view, PAINT_DIM, note);
    }
    fputc('\n', out);
    return row + 1 + first;
}

static struct label format_x(const struct table *table, size_t row) {
    double x = table_number(table, row, "x");
    bool bytes = same_text(table_text(table, row, "x_unit"), "bytes");
    bool mebi = fmod(x, 1 << 20) == 0;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.0f%s", bytes ? ldexp(x, mebi ? -20 : -10) : x,
             !bytes ? ""
             : mebi ? " MiB"
                    : " KiB");
    return label;
}

static void write_point(FILE *out, const struct table *table, size_t row) {
    write_padded(out, format_value(table, row).text, POINT_WIDTH - 7);
    write_padded(out, format_spread(table, row).text, 7);
}

static size_t curve_end(const struct table *table, size_t row, size_t end) {
    const char *curve = table_text(table, row, "curve");
    while (row < end && same_text(table_text(table, row, "curve"), curve))
        row++;
    return row;
}

// Takes as many curves with the same points as fit. Returns the next row.
static size_t write_curves(FILE *out, const struct view *view, const struct table *table,
                           size_t first, size_t end) {
    size_t length = curve_end(table, first, end) - first, last = first + length;
    for (int width = X_WIDTH + 2 * POINT_WIDTH;
         width <= view->width && last < end && curve_end(table, last, end) == last + length &&
         table_number(table, last, "x") == table_number(table, first, "x");
         width += POINT_WIDTH)
        last += length;
    fputs(paint(view, PAINT_DIM), out);
    write_padded(out, table_text(table, first, "x_unit"), X_WIDTH);
    for (size_t row = first; row < last; row += length)
        write_padded(out, table_text(table, row, "curve"), POINT_WIDTH);
    fprintf(out, "%s\n", paint(view, PAINT_PLAIN));
    for (size_t point = first; point < first + length; point++) {
        write_padded(out, format_x(table, point).text, X_WIDTH);
        for (size_t row = point; row < last; row += length)
            write_point(out, table, row);
        fputc('\n', out);
    }
    if (isfinite(table_number(table, last - 1, "of_peak"))) {
        write_padded(out, "of peak", X_WIDTH);
        for (size_t row = first + length - 1; row < last; row += length)
            write_padded(out, format_share("%.0f%%", table_number(table, row, "of_peak")).text,
                         row < first + length ? POINT_WIDTH - 7 : POINT_WIDTH);
        fputc('\n', out);
    }
    return last;
}

void layout_probes(FILE *out, const struct view *view, const struct table *table) {
    for (size_t row = 0, end = 0, rows = text_rows(view, table); row < rows;) {
        const char *probe = table_text(table, row, "probe");
        if (row == end) {
            fputs(row ? "\n" : "", out);
            write_painted(out, view, PAINT_BOLD, probe);
            fputc('\n', out);
        }
        while (end < rows && same_text(table_text(table, end, "probe"), probe))
            end++;
        bool curve = *table_text(table, row, "curve");
        row = (curve ? write_curves : write_figure)(out, view, table, row, end);
    }
    write_rows_left(out, view, table);
}
