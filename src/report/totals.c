#include "report/totals.h"

#include <float.h>
#include <math.h>

static int compare_values(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

// Quickselect: puts the value of this rank in its place, with none larger before it, in linear time
// on average. Sorting instead would take most of a large report's time.
//
// Each round splits the values from `low` to `high` around a pivot, as quicksort does, and goes on
// only with the side that holds the rank. If the rank lies between the sides, it equals the pivot.
static void select_rank(int64_t *values, ptrdiff_t count, ptrdiff_t rank) {
    enum { MAX_ROUNDS = 100 };
    ptrdiff_t low = 0, high = count - 1;
    for (int rounds = 0; low < high; rounds++) {
        if (rounds == MAX_ROUNDS) { // the pivots are being unlucky
            qsort(values + low, (size_t)(high - low + 1), sizeof *values, compare_values);
            return;
        }

        int64_t pivot = values[low + (high - low) / 2];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                int64_t swapped = values[left];
                values[left++] = values[right];
                values[right--] = swapped;
            }
        }

        if (right < rank)
            low = left;
        if (rank < left)
            high = right;
    }
}

int64_t value_of_rank(int64_t *values, size_t count, size_t rank) {
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    return values[rank];
}

static double median_of(int64_t *values, size_t count) {
    int64_t upper = value_of_rank(values, count, count / 2);
    if (count % 2)
        return (double)upper;

    // The other middle value is the largest of those before it.
    int64_t lower = values[0];
    for (size_t i = 1; i < count / 2; i++)
        lower = MAX(lower, values[i]);
    return ((double)lower + (double)upper) / 2;
}

struct totals totals_of(int64_t *values, size_t count) {
    if (!count)
        return (struct totals){0};

    struct totals totals = {.count = (int64_t)count, .min = values[0], .max = values[0]};
    for (size_t i = 0; i < count; i++) {
        totals.sum += values[i];
        totals.min = MIN(totals.min, values[i]);
        totals.max = MAX(totals.max, values[i]);
    }

    long double mean = (long double)totals.sum / count, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    totals.mean = (double)mean;
    if (count > 1)
        totals.deviation = (double)sqrtl(squares / (count - 1));

    totals.median = median_of(values, count);
    return totals;
}

struct cell tenths_cell(__int128 part, int64_t whole) {
    if (!whole)
        return null_cell();
    // 10 * part / whole + 1/2, rounded down. In integers, a tie is exactly a tie.
    __int128 tenths = (20 * part + whole) / (2 * (__int128)whole);
    return real_cell((double)tenths / 10);
}

struct cell *totals_cells(const struct totals *totals, struct cell *cells) {
    enum { CELLS = 5 };
    if (!totals->count) {
        for (int i = 0; i < CELLS; i++)
            cells[i] = null_cell();
        return cells + CELLS;
    }

    cells[0] = tenths_cell(totals->sum, totals->count);
    cells[1] = real_cell(totals->median);
    cells[2] = integer_cell(totals->min);
    cells[3] = integer_cell(totals->max);
    cells[4] = real_cell(round(totals->deviation * 10) / 10);
    return cells + CELLS;
}

static int compare_groups(const void *first, const void *second) {
    const struct span_group *a = first, *b = second;
    if (a->totals.sum != b->totals.sum)
        return COMPARE(b->totals.sum, a->totals.sum);
    return COMPARE(a->first, b->first);
}

// A median needs each group's values side by side. A counting sort gets them there in two passes
// over the spans: `places` first counts each key's values, and then says where its next one goes.
struct span_group *groups_of(const struct trace *trace, const struct span *spans, size_t key_count,
                             span_measure *measure, const void *argument) {
    struct span_group *groups = NULL;
    AUTO_FREE size_t *places = XCNEWVEC(size_t, key_count);
    uint32_t key;
    int64_t value;
    FOR_EACH (span, spans) {
        if (!measure(trace, span, argument, &key, &value))
            continue;
        if (!places[key])
            arrput(groups, ((struct span_group){.key = key, .first = span}));
        places[key]++;
    }

    size_t total = 0;
    FOR_EACH (group, groups) {
        group->totals.count = (int64_t)places[group->key];
        places[group->key] = total;
        total += (size_t)group->totals.count;
    }

    AUTO_FREE int64_t *values = XNEWVEC(int64_t, total);
    FOR_EACH (span, spans)
        if (measure(trace, span, argument, &key, &value))
            values[places[key]++] = value;

    FOR_EACH (group, groups) {
        size_t count = (size_t)group->totals.count;
        group->totals = totals_of(values + places[group->key] - count, count);
    }
    SORT_ARRAY(groups, compare_groups);
    return groups;
}

// Each label has two keys, since a pushed and a started range may share a name.
uint32_t label_key(const struct site *site) {
    return site->kind == SITE_START ? 2 * site->label + 1 : 2 * site->label;
}

size_t label_key_count(const struct trace *trace) {
    return 2 * trace_string_count(trace);
}

const char *range_style(const struct site *site) {
    return site->kind == SITE_START ? "StartEnd" : "PushPop";
}

static bool duration_by_label(const struct trace *trace, const struct span *span, const void *kinds,
                              uint32_t *key, int64_t *value) {
    const struct site *site = site_of(trace, span);
    *key = label_key(site);
    *value = duration_ns(span);
    return site_is_among(site, *(const unsigned *)kinds);
}

struct span_group *groups_by_label(const struct trace *trace, const struct span *spans,
                                   unsigned kinds) {
    return groups_of(trace, spans, label_key_count(trace), duration_by_label, &kinds);
}

int64_t groups_sum(const struct span_group *groups) {
    int64_t sum = 0;
    FOR_EACH (group, groups)
        sum += group->totals.sum;
    return sum;
}

int64_t work_sum_ns(const struct trace *trace) {
    int64_t sum_ns = 0;
    FOR_EACH (work, trace->work)
        sum_ns += duration_ns(work);
    return sum_ns;
}

struct cell percent_cell(int64_t part, int64_t whole) {
    return tenths_cell((__int128)part * 100, whole);
}

struct cell *time_summary_cells(const struct totals *totals, int64_t sum_ns, struct cell *cells) {
    cells[0] = percent_cell(totals->sum, sum_ns);
    cells[1] = integer_cell(totals->sum);
    cells[2] = integer_cell(totals->count);
    return totals_cells(totals, cells + 3);
}

void time_summary_row(const struct totals *totals, int64_t sum_ns, const char *style,
                      const char *label, struct table *table) {
    struct cell cells[MAX_COLUMNS], *next = time_summary_cells(totals, sum_ns, cells);
    if (style)
        *next++ = text_cell(style);
    *next = text_cell(label);
    table_add_row(table, cells);
}

void time_summary(const struct trace *trace, const struct span *spans, unsigned kinds,
                  struct table *table) {
    AUTO_ARRAY struct span_group *groups = groups_by_label(trace, spans, kinds);
    int64_t sum_ns = groups_sum(groups);

    FOR_EACH (group, groups) {
        const char *style = kinds & KIND(PUSH) ? range_style(site_of(trace, group->first)) : NULL;
        time_summary_row(&group->totals, sum_ns, style, label_of(trace, group->first), table);
    }
}

void size_summary_row(const struct totals *bytes, const char *label, struct table *table) {
    struct cell cells[] = {
        megabytes_cell((double)bytes->sum), integer_cell(bytes->count),
        megabytes_cell(bytes->mean),        megabytes_cell(bytes->median),
        megabytes_cell((double)bytes->min), megabytes_cell((double)bytes->max),
        megabytes_cell(bytes->deviation),   text_cell(label),
    };
    table_add_row(table, cells);
}

size_t record_count(const struct trace *trace) {
    size_t count = 0;
    for (enum span_list list = 0; list < LIST_COUNT; list++)
        count += arrlenu(trace->lists[list]);
    FOR_EACH (history, trace->memory)
        count += arrlenu(history->changes);
    return count;
}

struct cell megabytes_cell(double bytes) {
    // Text shows small sizes exactly, so rounding waits for the renderer. The nudge sends ties up.
    return real_cell(bytes / 1e6 * (1 + 4 * DBL_EPSILON));
}
