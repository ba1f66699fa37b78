#include "measure/timings.h"

#include "base/paths.h"
#include "base/shape.h"
#include "base/text.h"
#include "base/util.h"
#include "table/specs.h"
#include "table/terms.h"

#include <math.h>

static bool can_rank(const struct timing_row *row) {
    return timing_known(&row->timing) && !row->unranked && row->check != CHECK_WRONG &&
           row->check != CHECK_FAILED;
}

static int compare_rows(const void *first, const void *second) {
    const struct timing_row *a = *(struct timing_row *const *)first,
                            *b = *(struct timing_row *const *)second;
    if (a->group != b->group)
        return COMPARE(a->group, b->group);
    if (can_rank(a) != can_rank(b))
        return can_rank(a) ? -1 : 1;
    return can_rank(a) ? COMPARE(a->timing.median_ns, b->timing.median_ns) : 0;
}

// Ties do not chain: a row is tied with the first of its rank, or it starts a new one. A wide
// interval can reach back to the best from far down, and that row is then tied with the best too.
static void rank_group(struct timing_row **rows, size_t count) {
    const struct timing_row *best = rows[0], *leader = best;
    for (size_t i = 0; i < count && can_rank(rows[i]); i++) {
        const struct timing *timing = &rows[i]->timing;
        if (!timing_beats(&best->timing, timing) && timing->outcome != TIMING_DROPPED)
            rows[i]->rank = 1;
        else if (leader != best && !timing_beats(&leader->timing, timing))
            rows[i]->rank = leader->rank;
        else
            rows[i]->rank = (int)i + 1;
        if (rows[i]->rank == (int)i + 1)
            leader = rows[i];
    }
}

// Over the baseline, or else over the best.
static void set_ratios(struct timing_row **rows, size_t count) {
    const struct timing_row *base = can_rank(rows[0]) ? rows[0] : NULL;
    for (size_t i = 0; i < count; i++)
        if (rows[i]->baseline && timing_known(&rows[i]->timing))
            base = rows[i];
    for (size_t i = 0; base && count > 1 && i < count; i++)
        if (timing_known(&rows[i]->timing))
            rows[i]->ratio = rows[i]->timing.median_ns / base->timing.median_ns;
}

void timings_rank(struct timing_row *rows, size_t count) {
    AUTO_FREE struct timing_row **order = calloc(count + 1, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        rows[i].rank = 0;
        rows[i].ratio = NAN;
        if (order)
            order[i] = &rows[i];
    }
    if (!order)
        return;

    qsort(order, count, sizeof *order, compare_rows);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end]->group == order[first]->group)
            end++;
        rank_group(order + first, end - first);
        set_ratios(order + first, end - first);
    }
}

static struct cell shape_cell(const unsigned shape[3], struct label *room) {
    *room = format_sides(shape);
    return text_cell(shape[0] ? room->text : NULL);
}

static const char *remark(const struct timing_row *row) {
    const struct timing *timing = &row->timing;
    if (row->reason)
        return row->reason;
    if (*timing->reason)
        return timing->reason;
    if (!timing_known(timing))
        return NULL;
    if (timing->ungated)
        return "waits for the GPU, so host time is included";
    if (timing->contended)
        return "the GPU is in use by other work";
    if (timing->throttled > 0)
        return "throttled";
    return timing->outcome == TIMING_NOISY ? "noisy" : NULL;
}

// Rounded as a saved result keeps it, so that its report shows the same digits.
static struct cell kept_cell(double value, double steps_per_unit) {
    return real_cell(round(value * steps_per_unit) / steps_per_unit);
}

static void write_timing(struct table *table, const struct timing_row *row) {
    static const char *const checks[] = {[CHECK_UNCHECKED] = "unchecked",
                                         [CHECK_OK] = "ok",
                                         [CHECK_WRONG] = TERM_CHECK_WRONG,
                                         [CHECK_FAILED] = TERM_CHECK_FAILED};
    const struct timing *timing = &row->timing;
    double median_ns = NAN, low_ns = NAN, high_ns = NAN;
    if (timing_known(timing)) {
        median_ns = timing->median_ns;
        low_ns = timing->ci_low_ns;
        high_ns = timing->ci_high_ns;
    }

    struct sustained loop = timing_sustained(timing);
    AUTO_FREE char *note = remark(row) ? strdup(remark(row)) : NULL;
    if (note)
        paths_make_relative(note);

    struct label grid, block;
    table_add_row(table, (struct cell[]){
                             text_cell(row->kernel),
                             text_cell(row->variant),
                             text_cell(row->size),
                             shape_cell(row->grid, &grid),
                             shape_cell(row->block, &block),
                             kept_cell(median_ns, 10),
                             kept_cell((high_ns - low_ns) / 2, 10),
                             real_cell(low_ns),
                             real_cell(high_ns),
                             kept_cell(row->ratio, 10000),
                             known_cell(row->rank ? row->rank : -1),
                             text_cell(checks[row->check]),
                             real_cell(row->bytes ? row->bytes / median_ns * SECOND_NS : NAN),
                             real_cell(row->flops ? row->flops / median_ns * SECOND_NS : NAN),
                             integer_cell(timing->samples),
                             known_cell(timing_known(timing) ? timing->throttled : -1),
                             known_cell(row->registers ? row->registers : -1),
                             known_cell(row->block[0] ? row->shared_bytes : -1),
                             kept_cell(timing->host_ns ? timing->host_ns : NAN, 10),
                             kept_cell(timing_known(timing) ? timing->drift_ns : NAN, 10),
                             known_cell(timing->clock_khz ? (int64_t)timing->clock_khz : -1),
                             kept_cell(loop.median_ns, 10),
                             kept_cell(loop.watts, 10),
                             kept_cell(loop.joules, 1e7),
                             text_cell(note),
                         });
}

static void write_samples(struct table *table, size_t index, const struct timing_row *row) {
    enum { QUARTER = TIMING_QUANTILES / 4, DIGITS = 16 };
    const float *ns = row->timing.quantiles_ns;
    char list[TIMING_QUANTILES * DIGITS];
    for (int i = 0, used = 0; i < TIMING_QUANTILES; i++)
        used += snprintf(list + used, DIGITS, "%s%.0f", i ? " " : "", fmin(ns[i], 1e13));
    table_add_row(table, (struct cell[]){integer_cell((int64_t)index), text_cell(row->kernel),
                                         real_cell(ns[0]), real_cell(ns[QUARTER]),
                                         real_cell(ns[2 * QUARTER]), real_cell(ns[3 * QUARTER]),
                                         real_cell(ns[4 * QUARTER]), text_cell(list)});
}

void timings_write(struct result *result, const struct timing_row *rows, size_t count,
                   enum cache_mode cache) {
    struct table *timings = result_table(result, &timings_spec);
    struct table *samples = result_table(result, &samples_spec);
    for (size_t i = 0; i < count; i++) {
        if (timing_known(&rows[i].timing))
            write_samples(samples, timings->row_count, &rows[i]);
        write_timing(timings, &rows[i]);
    }
    result_set_text(result, "cache", cache_mode_name(cache));
}
