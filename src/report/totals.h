// The arithmetic of the summary tables, exact and rounded as users' scripts expect: ties go up.
#pragma once

#include "table/table.h"
#include "trace/trace.h"

struct totals {
    int64_t count, sum, min, max;
    double mean, median, deviation; // the deviation divides by count - 1
};

// Reorders the values. With none, all is 0.
struct totals totals_of(int64_t *values, size_t count);

// The value that has `rank` others before it in order. It reorders them too.
int64_t value_of_rank(int64_t *values, size_t count, size_t rank);

// `part` / `whole` to one decimal; unknown if `whole` is 0.
struct cell tenths_cell(__int128 part, int64_t whole);
// The same in percent.
struct cell percent_cell(int64_t part, int64_t whole);

// Fills the five cells of TOTALS_COLUMNS, and returns the cell after them.
struct cell *totals_cells(const struct totals *totals, struct cell *cells);

// The arguments after the prefix of the keys are the labels in text; NULL leaves a column out
// there.
// clang-format off
#define TOTALS_COLUMNS(prefix, mean, median, min, max, deviation)                                  \
    {prefix "Avg (ns)", mean, UNIT_NS, .decimals = 1, .optional = true},                           \
    {prefix "Med (ns)", median, UNIT_NS, .decimals = 1},                                           \
    {prefix "Min (ns)", min, UNIT_NS, .optional = true},                                           \
    {prefix "Max (ns)", max, UNIT_NS, .optional = true},                                           \
    {prefix "StdDev (ns)", deviation, UNIT_NS, .decimals = 1, .optional = true}
// clang-format on

// The columns that time_summary() fills, before those that name a row.
#define TIME_SUMMARY_COLUMNS(count_key, count_label)                                               \
    {"Time (%)", "Time", UNIT_PERCENT, .decimals = 1}, {"Total Time (ns)", "Total", UNIT_NS},      \
        {count_key, count_label, UNIT_COUNT},                                                      \
        TOTALS_COLUMNS("", "Mean", "Median", "Min", "Max", "StdDev")

struct span_group {
    uint32_t key;
    const struct span *first;
    struct totals totals;
};

// Gives a span's key and value, or returns false to leave it out.
typedef bool span_measure(const struct trace *trace, const struct span *span, const void *argument,
                          uint32_t *key, int64_t *value);

// The groups that have spans, as an stb_ds array, largest sum first. Keys are below `key_count`.
struct span_group *groups_of(const struct trace *trace, const struct span *spans, size_t key_count,
                             span_measure *measure, const void *argument);

// Durations by label, of the spans whose kind is in the set `kinds`. Pushed and started ranges are
// kept apart.
struct span_group *groups_by_label(const struct trace *trace, const struct span *spans,
                                   unsigned kinds);
uint32_t label_key(const struct site *site);
size_t label_key_count(const struct trace *trace);
const char *range_style(const struct site *site);

// The sum of all groups' sums.
int64_t groups_sum(const struct span_group *groups);
// The sum of the durations of all GPU work.
int64_t work_sum_ns(const struct trace *trace);
// Fills the cells of TIME_SUMMARY_COLUMNS, and returns the cell after them.
struct cell *time_summary_cells(const struct totals *totals, int64_t sum_ns, struct cell *cells);

// A row for each of groups_by_label(): TIME_SUMMARY_COLUMNS, a range's style, and the label.
void time_summary(const struct trace *trace, const struct span *spans, unsigned kinds,
                  struct table *table);

// One such row. `style` is NULL unless it is a range's.
void time_summary_row(const struct totals *totals, int64_t sum_ns, const char *style,
                      const char *label, struct table *table);
// A row of cuda_gpu_mem_size_sum.
void size_summary_row(const struct totals *bytes, const char *label, struct table *table);

// Its spans, and its changes of memory.
size_t record_count(const struct trace *trace);

// Bytes as MB, which are 10⁶ bytes.
struct cell megabytes_cell(double bytes);
