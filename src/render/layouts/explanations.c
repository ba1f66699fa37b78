// For each kernel: a gauge for each unit of the GPU, and the verdict.
#include "render/kernel_heading.h"

#include "base/containers.h"
#include "base/text.h"

#include <math.h>

enum { GAUGE_WIDTH = 20 };

// A gauge without a rate is shown only from this fraction of its peak.
static const double min_shown_fraction = 0.05;

static const struct gauge {
    const char *label;
    const char *fraction, *rate;   // keys of columns
    const char *unit;              // of the rate
    const char *detail, *hit_rate; // keys too
} gauges[] = {
    {"DRAM", "dram_of_peak", "dram_bytes_per_s", "B/s"},
    {"L2", "l2_of_peak", .hit_rate = "l2_hit_rate"},
    {"L1, shared", "l1_of_peak"},
    {"Arithmetic", "arithmetic_of_peak", "flop_per_s", "FLOP/s", .detail = "precision"},
    {"Tensor cores", "tensor_of_peak"},
    {"Integer", "integer_of_peak"},
    {"Special", "special_of_peak"},
    {"Double", "double_of_peak"},
    {"Issue", "issue_of_peak"},
};

static void write_gauge(FILE *out, const char *label, double fraction) {
    fprintf(out, "    %-13s", label);
    for (int i = 0; i < GAUGE_WIDTH; i++)
        fputs(i + 0.5 < fraction * GAUGE_WIDTH ? "█" : "·", out);
    fprintf(out, " %5.1f%%", 100 * fraction);
}

static void write_units(FILE *out, const struct table *table, size_t row) {
    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
        double fraction = table_number(table, row, gauge->fraction);
        if (isnan(fraction) || (!gauge->rate && fraction < min_shown_fraction))
            continue;

        write_gauge(out, gauge->label, fraction);
        fputs(" of peak", out);
        if (gauge->rate)
            fprintf(out, ", %s",
                    format_rate(table_number(table, row, gauge->rate), gauge->unit).text);
        if (gauge->detail && *table_text(table, row, gauge->detail)) {
            fputs(" in ", out);
            text_write(out, table_text(table, row, gauge->detail), ESCAPE_CONTROLS);
        }
        if (gauge->hit_rate && !isnan(table_number(table, row, gauge->hit_rate)))
            fprintf(out, ", %.0f%% hits", 100 * table_number(table, row, gauge->hit_rate));
        fputc('\n', out);
    }
}

static void write_occupancy(FILE *out, const struct table *table, size_t row) {
    double possible = table_number(table, row, "occupancy");
    double achieved = table_number(table, row, "achieved_occupancy");
    if (isnan(possible))
        return;

    write_gauge(out, "Occupancy", isnan(achieved) ? possible : achieved);
    if (!isnan(achieved))
        fprintf(out, ", of %.0f%%", 100 * possible);
    fputs(" possible (limit: ", out);
    text_write(out, table_text(table, row, "limiter"), ESCAPE_CONTROLS);
    fputs(")\n", out);
}

void layout_explanations(FILE *out, const struct view *view, const struct table *table) {
    write_title(out, view, table);
    for (size_t row = 0; row < text_rows(view, table); row++) {
        const char *cause = table_text(table, row, "cause");
        AUTO_FREE char *detail = concat(format_ns(table_number(table, row, "median_ns")).text,
                                        *cause ? "  " : "", cause, NULL);
        write_kernel_heading(out, view, table, row, detail);
        write_units(out, table, row);
        write_occupancy(out, table, row);
        write_paragraph(out, table_text(table, row, "verdict"), 4, view->width);
    }
    write_rows_left(out, view, table);
}
