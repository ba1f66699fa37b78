#include "compare/explanations.h"

#include "base/containers.h"
#include "base/string_builder.h"
#include "compare/causes.h"
#include "render/number.h"
#include "table/findings.h"

#include <math.h>

enum { MAX_NAMED_FIGURES = 3 };
// Smaller changes are left out: as a factor, and for a share as a difference too.
static const double MIN_FACTOR = 1.1, MIN_SHARE_STEP = 0.05, MIN_LINE_SHARE = 0.03;

// One side of the comparison.
struct explained {
    const struct result *result;
    const char *kernel, *variant;
    size_t timing_row, row; // the latter in `explanations`
    double median_ns;
};

static const struct table *table_of(const struct explained *side, const char *name) {
    static const struct table_spec nothing;
    static const struct table empty = {.spec = &nothing};
    const struct table *table = result_find(side->result, name);
    return table ? table : &empty;
}

// The two tables name variants differently, but have the same time.
static bool find_explanation(struct timed_kernel timed, struct explained *side) {
    *side = (struct explained){.result = timed.result, .timing_row = timed.row};
    const struct table *timings = table_of(side, "timings"),
                       *table = table_of(side, "explanations");
    side->kernel = table_text(timings, timed.row, "kernel");
    side->median_ns = table_number(timings, timed.row, "median_ns");
    for (; side->row < table->row_count; side->row++) {
        side->variant = table_text(table, side->row, "variant");
        if (same_text(table_text(table, side->row, "kernel"), side->kernel) &&
            table_number(table, side->row, "median_ns") == side->median_ns)
            return true;
    }
    return false;
}

static bool is_about(const struct explained *side, const struct table *table, size_t row) {
    return same_text(table_text(table, row, "kernel"), side->kernel) &&
           same_text(table_text(table, row, "variant"), side->variant);
}

// Figures

enum figure_source { IN_TIMINGS, IN_EXPLANATIONS, SUM_OF_LINES, SUM_OF_INSTRUCTIONS, RATE_BY_TIME };

// Those that are `work` can be the reason for a change. The others follow from it.
static const struct kernel_figure {
    struct column column; // with the key in its source
    enum figure_source source;
    bool work;
} figures[] = {
    {{"cause", "cause", UNIT_TEXT}, IN_EXPLANATIONS},
    {{"grid", "grid", UNIT_TEXT}, IN_TIMINGS},
    {{"block", "block", UNIT_TEXT}, IN_TIMINGS, .work = true},
    {{"registers", "registers", UNIT_COUNT}, IN_TIMINGS},
    {{"runs", "instructions run", UNIT_COUNT}, SUM_OF_INSTRUCTIONS, .work = true},
    {{"shared_wavefronts", "shared wavefronts", UNIT_COUNT}, SUM_OF_LINES, .work = true},
    {{"global_sectors", "global sectors", UNIT_COUNT}, SUM_OF_LINES, .work = true},
    {{"dram_bytes_per_s", "DRAM traffic", UNIT_BYTES}, RATE_BY_TIME, .work = true},
    {{"active_lanes", "active lanes", .decimals = 1}, IN_EXPLANATIONS, .work = true},
    {{"occupancy", "occupancy", UNIT_FRACTION}, IN_EXPLANATIONS, .work = true},
    {{"sm_balance", "SMs in use", UNIT_FRACTION}, IN_EXPLANATIONS, .work = true},
    {{"l1_hit_rate", "L1 hits", UNIT_FRACTION}, IN_EXPLANATIONS},
    {{"l2_hit_rate", "L2 hits", UNIT_FRACTION}, IN_EXPLANATIONS},
    {{"of_limit", "share of its limit", UNIT_FRACTION}, IN_EXPLANATIONS},
};

// Null if no row has the figure.
static struct cell sum_of(const struct explained *side, const char *name, const char *key) {
    const struct table *table = table_of(side, name);
    double sum = NAN;
    for (size_t row = 0; row < table->row_count; row++) {
        double value = table_number(table, row, key);
        if (!isnan(value) && is_about(side, table, row))
            sum = isnan(sum) ? value : sum + value;
    }
    return real_cell(sum);
}

static struct cell read_figure(const struct explained *side, const struct kernel_figure *figure) {
    const char *key = figure->column.key;
    const struct table *explanations = table_of(side, "explanations");
    switch (figure->source) {
    case IN_TIMINGS:
        return table_get(table_of(side, "timings"), side->timing_row, key);
    case IN_EXPLANATIONS:
        return table_get(explanations, side->row, key);
    case SUM_OF_LINES:
        return sum_of(side, "lines", key);
    case SUM_OF_INSTRUCTIONS:
        return sum_of(side, "instructions", key);
    default:
        return real_cell(table_number(explanations, side->row, key) * side->median_ns / 1e9);
    }
}

static bool differ(struct cell before, struct cell after, const struct column *column) {
    if (before.type == CELL_TEXT && after.type == CELL_TEXT)
        return !same_text(before.text, after.text);

    double low = fmin(cell_number(before), cell_number(after));
    double high = fmax(cell_number(before), cell_number(after));
    if (isnan(cell_number(before) + cell_number(after)) ||
        (column->unit == UNIT_FRACTION && high - low < MIN_SHARE_STEP))
        return false;
    return high > MIN_FACTOR * low;
}

static char *text_of(struct cell cell, const struct column *column) {
    return xstrdup(cell.type == CELL_TEXT ? cell.text : format_number(cell, column).text);
}

struct changed_work {
    double size; // of the change, as a logarithm
    char *words;
};

static int compare_sizes(const void *a, const void *b) {
    return COMPARE(((const struct changed_work *)b)->size, ((const struct changed_work *)a)->size);
}

static void compare_figures(const struct explained *before, const struct explained *after,
                            struct table *table, struct string_builder *why) {
    AUTO_ARRAY struct changed_work *changes = NULL;
    for (const struct kernel_figure *figure = figures; figure < figures + COUNT_OF(figures);
         figure++) {
        struct cell old = read_figure(before, figure), new = read_figure(after, figure);
        if (!differ(old, new, &figure->column))
            continue;

        const char *label = figure->column.label;
        double ratio = cell_number(new) / cell_number(old);
        AUTO_FREE char *from = text_of(old, &figure->column), *to = text_of(new, &figure->column);
        table_add_row(table, (struct cell[]){text_cell(after->kernel), text_cell(label),
                                             text_cell(from), text_cell(to), real_cell(ratio)});
        if (figure->work)
            arrput(changes, ((struct changed_work){
                                .size = isnan(ratio) ? INFINITY : fabs(log(ratio)),
                                .words = xasprintf("%s from %s to %s", label, from, to)}));
    }

    SORT_ARRAY(changes, compare_sizes);
    AUTO_STRING_LIST struct string_list list = {.separator = "; "};
    FOR_EACH (change, changes) {
        if (list.count < MAX_NAMED_FIGURES)
            string_list_add(&list, change->words);
        free(change->words);
    }
    if (list.count)
        string_add(why, " What changed most: %s.", string_list_text(&list));
}

// Findings

// The costliest finding of that rule about the kernel; -1 if there is none.
static ptrdiff_t find_finding(const struct explained *side, const char *rule) {
    const struct table *findings = table_of(side, "findings");
    for (size_t row = 0; row < findings->row_count; row++)
        if (same_text(table_text(findings, row, "subject"), side->kernel) &&
            same_text(table_text(findings, row, "rule"), rule))
            return (ptrdiff_t)row;
    return -1;
}

// Whether that side is known not to have the fault. Most faults show only in counts. In a whole
// program's list, a kernel's cause may have made way for a measured shape, and only one side may
// have tried shapes.
static bool lacks(const struct explained *side, const char *rule) {
    const char *cause = table_text(table_of(side, "explanations"), side->row, "cause");
    bool counted = sum_of(side, "lines", "global_sectors").type != CELL_NULL;
    return counted && find_finding(side, rule) < 0 && !same_text(rule, cause) &&
           !same_text(rule, "launch-shape");
}

// Names the findings of one side that the other lacks. Lines move, so they are matched by rule.
static void name_findings(const struct explained *side, const struct explained *other,
                          const char *heading, struct string_builder *why) {
    const struct table *findings = table_of(side, "findings");
    AUTO_STRING_LIST struct string_list list = {.separator = ", "};
    for (size_t row = 0; row < findings->row_count; row++) {
        const char *rule = table_text(findings, row, "rule");
        if (find_finding(side, rule) != (ptrdiff_t)row || !lacks(other, rule))
            continue;
        AUTO_FREE char *place = finding_place(findings, row);
        AUTO_FREE char *words = place ? concat(rule, " at ", place, NULL) : xstrdup(rule);
        string_list_add(&list, words);
    }
    if (list.count)
        string_add(why, " %s: %s.", heading, string_list_text(&list));
}

// Lines

// An edit moves lines, so they are matched by their text where that is known. A line that was
// edited is one that has gone, and one that is new.
static void add_lines(const struct explained *side, bool is_new, struct total **totals) {
    const struct table *source = table_of(side, "source");
    for (size_t row = 0; row < source->row_count; row++) {
        double share = table_number(source, row, "time_share");
        AUTO_FREE char *place = finding_place(source, row);
        if (!(share > 0) || !place || !is_about(side, source, row))
            continue;

        const char *text = table_text(source, row, "source");
        text += strspn(text, " ");
        struct total *total = totals_find(totals, *text ? text : place);
        *(is_new ? &total->new_ns : &total->base_ns) += share * side->median_ns;
        free(total->name);
        total->name = concat(place, " ", text, NULL);
    }
}

static bool has_time(const struct total *totals, bool is_new) {
    for (ptrdiff_t i = 0; i < shlen(totals); i++)
        if (is_new ? totals[i].new_ns : totals[i].base_ns)
            return true;
    return false;
}

static void compare_lines(const struct explained *before, const struct explained *after,
                          struct result *out) {
    struct total *totals = NULL;
    add_lines(before, false, &totals);
    add_lines(after, true, &totals);
    if (has_time(totals, false) && has_time(totals, true))
        totals_add_largest(totals, "line",
                           MIN_LINE_SHARE * fmax(before->median_ns, after->median_ns),
                           result_table(out, &causes_spec));
    totals_free(totals);
}

char *explanations_compare(struct timed_kernel baseline, struct timed_kernel current, bool changed,
                           struct result *out) {
    struct explained before, after;
    if (!find_explanation(baseline, &before) || !find_explanation(current, &after))
        return NULL;

    struct string_builder why = {0};
    name_findings(&before, &after, "Gone", &why);
    name_findings(&after, &before, "New", &why);
    compare_figures(&before, &after, result_table(out, &kernel_changes_spec), &why);
    if (changed && !why.length)
        string_add(&why, " Nothing that was counted accounts for that.");
    if (changed)
        compare_lines(&before, &after, out);
    return string_take(&why);
}
