#include "export/html/forms.h"

#include "base/text.h"
#include "base/util.h"
#include "export/html/markup.h"
#include "table/findings.h"
#include "table/terms.h"

#include <math.h>

// Of a kernel's time, for a line to show its share, and what it waits for.
static const double MIN_SHOWN_SHARE = 0.005, MIN_STALL_SHARE = 0.03;

// A row's text under `key`, between two pieces of markup.
static void write_field(FILE *out, const char *before, const struct table *table, size_t row,
                        const char *key, const char *after) {
    fputs(before, out);
    html_text(out, table_text(table, row, key));
    fputs(after, out);
}

void html_finding(FILE *out, const struct table *table, size_t row) {
    write_field(out, "<article class=finding><h3><b>", table, row, "rule", "</b> ");
    AUTO_FREE char *place = finding_place(table, row);
    fprintf(out, "<span>%s%s", finding_worth(table, row).text, place ? " at " : "");
    html_text(out, place ? place : "");
    fputs("</span> ", out);
    html_name(out, table_text(table, row, "subject"));
    write_field(out, "</h3><p>", table, row, "message", "</p></article>\n");
}

static void write_kernel_heading(FILE *out, const struct table *table, size_t row) {
    fputs("<h3>", out);
    html_name(out, table_text(table, row, "kernel"));
    write_field(out, " <span>", table, row, "variant", "</span></h3>");
}

void html_explanation(FILE *out, const struct table *table, size_t row) {
    fputs("<article class=verdict>", out);
    write_kernel_heading(out, table, row);
    write_field(out, "<p>", table, row, "verdict", "</p><table class=gauges>");

    struct cell cells[MAX_COLUMNS];
    table_get_row(table, row, cells);
    for (size_t i = 0; i < table->spec->column_count; i++) {
        const struct column *column = &table->spec->columns[i];
        if (cells[i].type == CELL_NULL || !column->label ||
            is_one_of(column->key, "kernel variant verdict file line bound"))
            continue;
        fprintf(out, "<tr><th class=t>%s", column->label);
        html_cell(out, cells[i], column, NULL);
    }
    fputs("</table></article>\n", out);
}

static bool changes_at(const struct table *table, size_t row, const char *key) {
    return !row || !same_text(table_text(table, row, key), table_text(table, row - 1, key));
}

struct line_traffic {
    double actual, ideal;
    bool wasteful;
};

static struct line_traffic traffic_of(const struct table *table, size_t row, const char *actual_key,
                                      const char *ideal_key) {
    double actual = table_number(table, row, actual_key);
    double ideal = table_number(table, row, ideal_key);
    return (struct line_traffic){
        .actual = actual, .ideal = ideal, .wasteful = traffic_is_wasteful(actual, ideal)};
}

// Large counts are cut to three digits, which leaves the room to the source.
static void write_count(FILE *out, double count) {
    if (count < 1e4)
        fprintf(out, "%.0f", count);
    else
        fputs(format_rate(count, "").text, out);
}

static void write_traffic(FILE *out, struct line_traffic traffic) {
    fputs(traffic.wasteful ? "<td class=bad" : "<td", out);
    if (!(traffic.actual > 0) || isnan(traffic.ideal)) {
        fputc('>', out);
        return;
    }

    fprintf(out, " title=\"%.0f, of an ideal %.0f\">", traffic.actual, traffic.ideal);
    write_count(out, traffic.actual);
    if (traffic.actual != traffic.ideal) {
        fputs(" / ", out);
        write_count(out, traffic.ideal);
    }
}

// charts.js finds a kernel's listing by its attributes, and puts the roofline in it.
static void open_listing(FILE *out, const struct table *table, size_t row) {
    if (row)
        fputs("</table></div></div>", out);
    write_kernel_heading(out, table, row);
    write_field(out, "<div class=listing data-kernel=\"", table, row, "kernel", "\"");
    write_field(out, " data-variant=\"", table, row, "variant", "\">");
    fputs("<div class=scroll><table class=source>", out);
}

// The root makes a line with a few percent visible beside one with most of the time.
static void open_line(FILE *out, const struct table *table, size_t row, bool wasteful) {
    double share = table_number(table, row, "time_share");
    fputs(wasteful ? "<tr class=wasteful" : "<tr", out);
    if (share > 0)
        fprintf(out, " style=--heat:%.2f", sqrt(fmin(share, 1)));
    fputs("><td>", out);
    if (share >= MIN_SHOWN_SHARE)
        fprintf(out, "%.0f%%", 100 * fmin(share, 1));
    write_field(out, "<td class=t>", table, row, share >= MIN_STALL_SHARE ? "stall" : "", "");
}

void html_source_line(FILE *out, const struct table *table, size_t row) {
    bool new_kernel = changes_at(table, row, "kernel") || changes_at(table, row, "variant");
    if (new_kernel)
        open_listing(out, table, row);

    double line = table_number(table, row, "line");
    if (new_kernel || changes_at(table, row, "file")) {
        fprintf(out, "<tr><th>Time<th class=t>Waits for<th>Wavefronts<th>Sectors<th>%s",
                isnan(line) ? "Offset" : "Line");
        write_field(out, "<th class=t>", table, row, "file", "\n");
    }

    struct line_traffic shared = traffic_of(table, row, "shared_wavefronts", "shared_ideal");
    struct line_traffic global = traffic_of(table, row, "global_sectors", "global_ideal");
    open_line(out, table, row, shared.wasteful || global.wasteful);
    write_traffic(out, shared);
    write_traffic(out, global);

    struct cell offset = table_get(table, row, "offset");
    fputs("<td class=line>", out);
    if (!isnan(line))
        fprintf(out, "%.0f", line);
    else if (offset.type == CELL_INTEGER)
        fprintf(out, "0x%04llx", (unsigned long long)offset.integer);
    write_field(out, "<td class=t><code>", table, row, "source", "</code>\n");
}

static bool starts_map(const struct table *table, size_t row) {
    return changes_at(table, row, "kernel") || changes_at(table, row, "size");
}

static void write_map_header(FILE *out, const struct table *table, size_t first) {
    if (first)
        fputs("</table></div>", out);
    fputs("<h3>", out);
    html_name(out, table_text(table, first, "kernel"));
    write_field(out, " <span>", table, first, "size", "</span></h3>");

    write_field(out, "<div class=scroll><table class=heat><tr><th>", table, first, "y_name", "");
    write_field(out, *table_text(table, first, "y_name") ? " ╲ " : "", table, first, "x_name", "");

    // The first line of cells names the columns.
    size_t row = first;
    do
        write_field(out, "<th>", table, row++, "x", "");
    while (row < table->row_count && !starts_map(table, row) && !changes_at(table, row, "y"));
}

void html_heat_map_cell(FILE *out, const struct table *table, size_t row) {
    if (starts_map(table, row))
        write_map_header(out, table, row);
    if (starts_map(table, row) || changes_at(table, row, "y"))
        write_field(out, "\n<tr><th>", table, row, "y", "");

    enum heat_cell state = heat_map_row_state(table, row);
    double ratio = table_number(table, row, "ratio");
    double median_ns = table_number(table, row, "median_ns");
    if (isnan(ratio) || isnan(median_ns)) {
        fputs(state == HEAT_CELL_REJECTED ? "<td class=bad>rejected" : "<td>", out);
        return;
    }

    // The root spreads out the last few percent, where the choice is made.
    double slowness = sqrt(fmin(fmax(log2(ratio), 0), 1));
    fprintf(out, "<td class=%s style=--slow:%.2f>%s<small>%.2f×</small>",
            state == HEAT_CELL_BEST ? "best" : "timed", slowness, format_ns(median_ns).text, ratio);
}
