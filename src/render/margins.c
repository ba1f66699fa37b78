#include "render/margins.h"

#include "base/text.h"
#include "base/util.h"
#include "table/terms.h"

#include <inttypes.h>

enum { NUMBER_WIDTH = 6, MIN_TEXT_WIDTH = 24, MAX_STALL_WIDTH = 20 };
// Shares of the time from which a row shows its share, and from which it is worth a look.
static const double SHOWN_SHARE = 0.01, COSTLY_SHARE = 0.05;
static const double FEW_LANES = 24;

static const char *const titles[MARGINS] = {
    [TIME_MARGIN] = "Time, waiting for",
    [LANES_MARGIN] = "Lanes",
    [SHARED_MARGIN] = "Wavefronts / ideal",
    [GLOBAL_MARGIN] = "Sectors / ideal",
};

static int64_t count_at(const struct table *table, size_t row, const char *key) {
    struct cell cell = table_get(table, row, key);
    return cell.type == CELL_INTEGER ? cell.integer : 0;
}

struct margin_text {
    char text[2 * sizeof(struct label) + 8];
    bool wasteful;
};

static struct margin_text traffic_of(int64_t actual, int64_t ideal) {
    struct margin_text margin = {.wasteful = traffic_is_wasteful((double)actual, (double)ideal)};
    if (actual)
        snprintf(margin.text, sizeof margin.text, "%s / %s %c", format_count(actual).text,
                 format_count(ideal).text, margin.wasteful ? '!' : ' ');
    return margin;
}

static struct margin_text margin_of(const struct table *table, size_t row, enum margin which) {
    if (which == SHARED_MARGIN)
        return traffic_of(count_at(table, row, "shared_wavefronts"),
                          count_at(table, row, "shared_ideal"));
    if (which == GLOBAL_MARGIN)
        return traffic_of(count_at(table, row, "global_sectors"),
                          count_at(table, row, "global_ideal"));

    struct margin_text margin = {0};
    double share = table_number(table, row, "time_share");
    double lanes = table_number(table, row, "active_lanes");
    if (which == TIME_MARGIN && share >= SHOWN_SHARE) {
        AUTO_FREE char *stall = text_escape(table_text(table, row, "stall"), ESCAPE_CONTROLS);
        snprintf(margin.text, sizeof margin.text, "%3.0f%% %.*s", 100 * share,
                 (int)text_fit(stall, MAX_STALL_WIDTH), stall);
    } else if (which == LANES_MARGIN && lanes < FEW_LANES && !(share < COSTLY_SHARE)) {
        snprintf(margin.text, sizeof margin.text, "%.3g  ", lanes);
    }
    return margin;
}

void margins_fit(struct margins *margins, size_t row) {
    for (enum margin i = 0; i < MARGINS; i++) {
        int width = text_width(margin_of(margins->table, row, i).text);
        if (width)
            margins->widths[i] = MAX(margins->widths[i], MAX(width, (int)strlen(titles[i]) + 2));
    }
}

enum row_interest margins_interest(const struct table *table, size_t row) {
    struct margin_text shared = margin_of(table, row, SHARED_MARGIN);
    struct margin_text global = margin_of(table, row, GLOBAL_MARGIN);
    if (shared.wasteful || global.wasteful ||
        table_number(table, row, "time_share") >= COSTLY_SHARE)
        return ROW_IS_COSTLY;
    return *shared.text || *global.text ? ROW_HAS_TRAFFIC : ROW_PLAIN;
}

// Words are aligned to the left, and numbers to the right.
static void write_line(const struct margins *margins, const struct margin_text texts[MARGINS],
                       enum text_style style, const char *number, const char *text) {
    const struct view *view = margins->view;
    int used = 2 + NUMBER_WIDTH + 4;
    fputs("  ", margins->out);
    for (enum margin i = 0; i < MARGINS; i++) {
        int width = margins->widths[i];
        if (!width)
            continue;
        fprintf(margins->out, "%s  %*s%s",
                style_code(view, texts[i].wasteful ? STYLE_WARNING : style),
                i == TIME_MARGIN ? -width : width, texts[i].text, style_code(view, STYLE_PLAIN));
        used += 2 + width;
    }

    AUTO_FREE char *safe = text_escape(text, ESCAPE_CONTROLS);
    size_t bytes = text_fit(safe, MAX(view->width - used, MIN_TEXT_WIDTH));
    fprintf(margins->out, "%s %*s%s", style_code(view, STYLE_DIM), NUMBER_WIDTH, number,
            style_code(view, STYLE_PLAIN));
    fprintf(margins->out, "%s%s%.*s%s%s\n", style_code(view, style), *safe ? "  " : "", (int)bytes,
            safe, safe[bytes] ? "…" : "", style_code(view, STYLE_PLAIN));
}

void margins_write_header(const struct margins *margins, const char *number, const char *text) {
    struct margin_text texts[MARGINS] = {0};
    for (enum margin i = 0; i < MARGINS; i++)
        snprintf(texts[i].text, sizeof texts[i].text, "%s  ", titles[i]);
    write_line(margins, texts, STYLE_DIM, number, text);
}

static struct label number_of(const struct table *table, size_t row, bool by_offset) {
    struct label number;
    if (by_offset)
        snprintf(number.text, sizeof number.text, "0x%04" PRIx64, count_at(table, row, "offset"));
    else
        snprintf(number.text, sizeof number.text, "%" PRId64, count_at(table, row, "line"));
    return number;
}

void margins_write_row(const struct margins *margins, size_t row, bool by_offset,
                       const char *text) {
    struct margin_text texts[MARGINS];
    for (enum margin i = 0; i < MARGINS; i++)
        texts[i] = margin_of(margins->table, row, i);
    write_line(margins, texts, STYLE_PLAIN, number_of(margins->table, row, by_offset).text, text);
}

void margins_write_source(const struct margins *margins, size_t row) {
    const char *source = table_text(margins->table, row, "source");
    write_line(margins, (struct margin_text[MARGINS]){0}, STYLE_DIM,
               number_of(margins->table, row, false).text, source + strspn(source, " "));
}
