#include "compare/causes.h"

#include "base/containers.h"
#include "table/specs.h"

#include <math.h>

// Each kind gets a few rows, for changes of at least this part of the baseline's time.
enum { MAX_ROWS_OF_KIND = 3 };
static const double min_share = 0.01;

// The kinds overlap: a kernel's time is also a line's and an operator's.
static const struct source {
    const char *kind, *table, *name_key, *time_key;
} sources[] = {
    {"line", "line_sum", "file", "gpu_ns"},
    {"operator", "op_sum", "op", "gpu_ns"},
    {"kernel", "cuda_gpu_kern_sum", "Name", "Total Time (ns)"},
    {"copy", "cuda_gpu_mem_time_sum", "Operation", "Total Time (ns)"},
    {"range on the host", "nvtx_sum", "Range", "Total Time (ns)"},
};

struct total *totals_find(struct total **totals, const char *key) {
    if (!*totals)
        sh_new_arena(*totals);
    if (shgeti(*totals, key) < 0)
        shputs(*totals, (struct total){.key = (char *)key});
    return shgetp(*totals, key);
}

void totals_free(struct total *totals) {
    for (ptrdiff_t i = 0; i < shlen(totals); i++)
        free(totals[i].name);
    shfree(totals);
}

static void add_totals(const struct source *source, const struct table *table, bool is_new,
                       struct total **totals) {
    for (size_t row = 0; row < table->row_count; row++) {
        const char *text = table_text(table, row, source->name_key);
        double line = table_number(table, row, "line");
        AUTO_FREE char *name = isnan(line) ? xstrdup(text) : xasprintf("%s:%.0f", text, line);
        struct total *total = totals_find(totals, name);
        *(is_new ? &total->new_ns : &total->base_ns) +=
            fmax(table_number(table, row, source->time_key), 0);
    }
}

static double size_of_change(const struct total *total) {
    return fabs(total->new_ns - total->base_ns);
}

static int compare_sizes(const void *a, const void *b) {
    return COMPARE(size_of_change(b), size_of_change(a));
}

static void add_row(struct table *causes, const char *kind, const struct total *total,
                    double min_ns) {
    struct cell cells[] = {text_cell(kind), real_cell(total->base_ns), real_cell(total->new_ns),
                           real_cell(total->new_ns - total->base_ns),
                           text_cell(total->name ? total->name : total->key)};
    if (size_of_change(total) >= min_ns)
        table_add_row(causes, cells);
}

void totals_add_largest(struct total *totals, const char *kind, double min_ns,
                        struct table *causes) {
    if (totals)
        qsort(totals, shlenu(totals), sizeof *totals, compare_sizes);
    for (ptrdiff_t i = 0; i < MIN(shlen(totals), MAX_ROWS_OF_KIND); i++)
        add_row(causes, kind, &totals[i], min_ns);
}

static void add_kind(const struct source *source, const struct table *before,
                     const struct table *after, double min_ns, struct table *causes) {
    struct total *totals = NULL;
    add_totals(source, before, false, &totals);
    add_totals(source, after, true, &totals);
    totals_add_largest(totals, source->kind, min_ns, causes);
    totals_free(totals);
}

void causes_add(const struct result *baseline, const struct result *current, struct result *out) {
    double busy_ns = result_number(baseline, "gpu_busy_ns");
    if (isnan(busy_ns + result_number(current, "gpu_busy_ns")))
        return;

    struct table *causes = result_table(out, &causes_spec);
    double min_ns = min_share * fmax(busy_ns, result_number(baseline, "steady_ns"));
    struct total idle = {.key = "the GPU, in the steps",
                         .base_ns = result_number(baseline, "steady_idle_ns"),
                         .new_ns = result_number(current, "steady_idle_ns")};
    add_row(causes, "idle", &idle, min_ns);

    // A trace without stacks or ranges has lost no time in them.
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        const struct table *before = result_find(baseline, source->table);
        const struct table *after = result_find(current, source->table);
        if (before && after)
            add_kind(source, before, after, min_ns, causes);
    }
}
