#include "report/job/sums.h"

#include "base/string_builder.h"
#include "report/job/tally.h"
#include "report/report.h"
#include "table/specs.h"

// A median needs every value, so these tables keep a tally for each row.
static const struct {
    const struct table_spec *spec;
    unsigned kinds;
    bool of_bytes;
} tallied[] = {
    {&cuda_api_sum_spec, KIND(RUNTIME_CALL) | KIND(DRIVER_CALL)},
    {&osrt_sum_spec, KIND(OS_CALL)},
    {&cuda_gpu_kern_sum_spec, KIND(KERNEL)},
    {&cuda_gpu_mem_time_sum_spec, KIND(COPY) | KIND(MEMSET)},
    {&cuda_gpu_mem_size_sum_spec, KIND(COPY) | KIND(MEMSET), .of_bytes = true},
    {&nvtx_sum_spec, KIND(PUSH) | KIND(START)},
};

// These are built for each file, and their rows joined.
static const struct {
    const struct table_spec *spec;
    void (*build)(const struct trace *trace, struct table *table);
    size_t sorted_by;
    // Rows that differ only in their times and counts become one. The first column is the second's
    // share of all GPU work.
    bool adds_up;
} joined[] = {
    {&process_sum_spec, process_sum_build, .sorted_by = 2},
    {&memory_sum_spec, memory_sum_build, .sorted_by = 1},
    {&line_sum_spec, line_sum_build, .sorted_by = 1, .adds_up = true},
    {&op_sum_spec, op_sum_build, .sorted_by = 1, .adds_up = true},
};

struct tallied_row {
    char *key; // a letter for the kind of range, and then the label
    const char *style;
    struct tally tally;
    struct totals totals;
};

struct row_number {
    char *key;
    size_t value;
};

struct sums {
    struct tallied_row *rows[COUNT_OF(tallied)]; // stb_ds maps
    struct row_number *numbers[COUNT_OF(joined)];
    struct result joined;
    int64_t work_ns;
};

struct sums *sums_new(void) {
    struct sums *sums = XCNEW(struct sums);
    for (size_t i = 0; i < COUNT_OF(tallied); i++)
        sh_new_strdup(sums->rows[i]);
    for (size_t i = 0; i < COUNT_OF(joined); i++)
        sh_new_strdup(sums->numbers[i]);
    return sums;
}

static uint32_t row_for(struct tallied_row **rows, const struct trace *trace,
                        const struct site *site) {
    AUTO_FREE char *key =
        concat(site->kind == SITE_START ? "S" : "P", trace_string(trace, site->label), NULL);
    if (shgeti(*rows, key) < 0) {
        const char *style = site_has(site, KIND_OPENS_RANGE) ? range_style(site) : NULL;
        shputs(*rows, ((struct tallied_row){.key = key, .style = style}));
    }
    return (uint32_t)shgeti(*rows, key);
}

static void add_to_tallies(struct sums *sums, size_t table, const struct trace *trace) {
    // The row of each site, counted from 1.
    AUTO_FREE uint32_t *rows = XCNEWVEC(uint32_t, arrlenu(trace->sites));
    unsigned kinds = tallied[table].kinds;
    FOR_EACH (span, trace->lists[site_kinds[__builtin_ctz(kinds)].list]) {
        const struct site *site = site_of(trace, span);
        if (!site_is_among(site, kinds))
            continue;
        if (!rows[span->site])
            rows[span->site] = 1 + row_for(&sums->rows[table], trace, site);

        int64_t bytes = (int64_t)(site->bytes & INT64_MAX);
        tally_add(&sums->rows[table][rows[span->site] - 1].tally,
                  tallied[table].of_bytes ? bytes : duration_ns(span));
    }
}

static bool is_amount(const struct column *column) {
    return column->unit == UNIT_NS || column->unit == UNIT_COUNT;
}

static void add_up_row(struct table *table, struct row_number **numbers, const struct cell *cells) {
    const struct table_spec *spec = table->spec;
    AUTO_STRING struct string_builder key = {0};
    for (size_t i = 1; i < spec->column_count; i++) {
        if (cells[i].type == CELL_TEXT)
            string_add(&key, "%zu:%s", strlen(cells[i].text), cells[i].text);
        else if (!is_amount(&spec->columns[i]))
            string_add(&key, "%f", cell_number(cells[i]));
    }

    ptrdiff_t known = shgeti(*numbers, string_text(&key));
    if (known < 0) {
        shput(*numbers, string_text(&key), table->row_count);
        table_add_row(table, cells);
        return;
    }
    size_t row = (*numbers)[known].value;
    for (size_t i = 0; i < spec->column_count && row < table->row_count; i++)
        if (is_amount(&spec->columns[i]))
            table->cells[row * spec->column_count + i].integer += cells[i].integer;
}

static void join_rows(struct sums *sums, size_t index, const struct trace *trace) {
    AUTO_RESULT struct result own = {0};
    struct table *part = result_table(&own, joined[index].spec);
    struct table *all = result_table(&sums->joined, joined[index].spec);
    joined[index].build(trace, part);

    for (size_t row = 0; row < part->row_count; row++) {
        struct cell cells[MAX_COLUMNS];
        table_get_row(part, row, cells);
        if (joined[index].adds_up)
            add_up_row(all, &sums->numbers[index], cells);
        else
            table_add_row(all, cells);
    }
}

void sums_add(struct sums *sums, const struct trace *trace) {
    for (size_t i = 0; i < COUNT_OF(tallied); i++)
        add_to_tallies(sums, i, trace);
    for (size_t i = 0; i < COUNT_OF(joined); i++)
        join_rows(sums, i, trace);
    sums->work_ns += work_sum_ns(trace);
}

static int compare_sums(const void *first, const void *second) {
    const struct tallied_row *a = first, *b = second;
    if (a->totals.sum != b->totals.sum)
        return COMPARE(b->totals.sum, a->totals.sum);
    return strcmp(a->key, b->key);
}

static void build_tallied(const struct sums *sums, size_t index, struct table *table) {
    AUTO_ARRAY struct tallied_row *rows = NULL;
    int64_t sum = 0;
    for (ptrdiff_t i = 0; i < shlen(sums->rows[index]); i++) {
        arrput(rows, sums->rows[index][i]);
        rows[i].totals = tally_totals(&rows[i].tally);
        sum += rows[i].totals.sum;
    }

    SORT_ARRAY(rows, compare_sums);
    FOR_EACH (row, rows) {
        if (tallied[index].of_bytes)
            size_summary_row(&row->totals, row->key + 1, table);
        else
            time_summary_row(&row->totals, sum, row->style, row->key + 1, table);
    }
}

static void build_joined(const struct sums *sums, size_t index, struct table *table) {
    const struct table *rows = result_find(&sums->joined, table->spec->name);
    for (size_t row = 0; rows && row < rows->row_count; row++) {
        struct cell cells[MAX_COLUMNS];
        table_get_row(rows, row, cells);
        if (joined[index].adds_up)
            cells[0] = percent_cell(cells[1].integer, sums->work_ns);
        table_add_row(table, cells);
    }
    table_sort_descending(table, joined[index].sorted_by);
}

void sums_build(const struct sums *sums, struct result *result) {
    for (size_t i = 0; i < COUNT_OF(tallied); i++)
        build_tallied(sums, i, result_table(result, tallied[i].spec));
    for (size_t i = 0; i < COUNT_OF(joined); i++)
        build_joined(sums, i, result_table(result, joined[i].spec));
}

void sums_free(struct sums *sums) {
    if (!sums)
        return;

    for (size_t i = 0; i < COUNT_OF(tallied); i++) {
        for (ptrdiff_t row = 0; row < shlen(sums->rows[i]); row++)
            tally_clear(&sums->rows[i][row].tally);
        shfree(sums->rows[i]);
    }
    for (size_t i = 0; i < COUNT_OF(joined); i++)
        shfree(sums->numbers[i]);
    result_clear(&sums->joined);
    free(sums);
}
