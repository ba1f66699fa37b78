#include "export/html/tables.h"

#include "base/text.h"
#include "base/util.h"
#include "export/html/forms.h"
#include "export/html/markup.h"
#include "table/specs.h"
#include "table/terms.h"

enum { MAX_ROWS = 5000, SCREEN_ROWS = 16 };

// The columns that a grid shows, by their index in the table.
struct grid_columns {
    size_t count;
    size_t order[MAX_COLUMNS];
    struct column_names *names[MAX_COLUMNS]; // in the same order
};

// A column needs a label and a value. Names come first, since a wide table scrolls sideways.
static struct grid_columns choose_columns(const struct table *table) {
    const struct table_spec *spec = table->spec;
    bool shown[MAX_COLUMNS] = {0};
    for (size_t row = 0; row < MIN(table->row_count, MAX_ROWS); row++) {
        struct cell cells[MAX_COLUMNS];
        table_get_row(table, row, cells);
        for (size_t i = 0; i < spec->column_count; i++)
            if (spec->columns[i].label && cells[i].type != CELL_NULL)
                shown[i] = true;
    }

    struct grid_columns columns = {0};
    for (size_t i = 0; i < spec->column_count; i++)
        if (shown[i] && spec->columns[i].unit == UNIT_NAME)
            columns.order[columns.count++] = i;
    for (size_t i = 0; i < columns.count; i++)
        columns.names[i] = column_names_of(table, columns.order[i], MAX_ROWS, HTML_NAME_COLUMNS);
    for (size_t i = 0; i < spec->column_count; i++)
        if (shown[i] && spec->columns[i].unit != UNIT_NAME)
            columns.order[columns.count++] = i;
    return columns;
}

static void write_grid_head(FILE *out, const struct table *table,
                            const struct grid_columns *columns) {
    fputs("<div class=scroll><table class=grid><thead><tr>", out);
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &table->spec->columns[columns->order[i]];
        fprintf(out, "<th%s><button title=\"%s\">%s</button>",
                column_is_text(column) ? " class=t" : "", column->key, column->label);
    }
    fputs("\n<tbody>", out);
}

static void write_grid_row(FILE *out, const struct table *table, const struct grid_columns *columns,
                           size_t row) {
    if (!row)
        write_grid_head(out, table, columns);

    // A probe's row names its own unit, and nanoseconds by the million are hard to read. So its
    // plain numbers are then shown as times, each with the unit that suits it.
    bool in_ns =
        table->spec == &probes_spec && quantity_of(table_text(table, row, "unit")) == QUANTITY_NS;
    struct cell cells[MAX_COLUMNS];
    table_get_row(table, row, cells);

    fputs("<tr>", out);
    for (size_t i = 0; i < columns->count; i++) {
        struct column column = table->spec->columns[columns->order[i]];
        struct cell cell = cells[columns->order[i]];
        if (in_ns && same_text(column.key, "unit"))
            cell = null_cell();
        if (in_ns && column.unit == UNIT_NONE)
            column.unit = UNIT_NS;
        html_cell(out, cell, &column, columns->names[i]);
    }
    fputc('\n', out);
}

static const struct table_form {
    const struct table_spec *spec;
    void (*write_row)(FILE *out, const struct table *table, size_t row);
    const char *closing;
} forms[] = {
    {&findings_spec, html_finding, ""},
    {&explanations_spec, html_explanation, ""},
    {&source_spec, html_source_line,
     "</table></div></div><p class=note>The darker a line, the more of the kernel's time it takes. "
     "Wavefronts are of shared memory, and sectors of global memory. Where fewer would do, that "
     "number follows.</p>"},
    {&heat_map_spec, html_heat_map_cell,
     "</table></div><p class=note>A cell shows the fastest configuration with its values. Those "
     "tied with the best are outlined.</p>"},
};

// NULL for a table that is a grid.
static const struct table_form *form_of(const struct table *table) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].spec == table->spec)
            return &forms[i];
    return NULL;
}

// Returns how many there was room for.
static size_t write_rows(FILE *out, const struct table *table, size_t budget_bytes) {
    const struct table_form *form = form_of(table);
    struct grid_columns columns = choose_columns(table);
    long start = ftell(out);
    size_t row = 0;
    for (; row < MIN(table->row_count, MAX_ROWS) && (size_t)(ftell(out) - start) < budget_bytes;
         row++) {
        if (form)
            form->write_row(out, table, row);
        else
            write_grid_row(out, table, &columns, row);
    }

    if (row)
        fputs(form ? form->closing : "</table></div>", out);
    for (size_t i = 0; i < columns.count; i++)
        column_names_free(columns.names[i]);
    return row;
}

void html_table(FILE *out, const struct table *table, size_t budget_bytes) {
    const struct table_spec *spec = table->spec;
    fprintf(out, "<section id=%s%s><h2>%s <small>%s</small></h2>\n", spec->name,
            table->row_count > SCREEN_ROWS ? " class=long" : "", spec->title, spec->name);

    size_t rows = write_rows(out, table, budget_bytes);
    if (!rows)
        fputs("<p class=note>None.</p>", out);
    if (rows < table->row_count)
        fprintf(out,
                "<p class=note>These are the first %s rows of %s. "
                "<code>gpulap report -r %s</code> prints them all.</p>",
                format_count((int64_t)rows).text, format_count((int64_t)table->row_count).text,
                spec->name);
    fputs("</section>\n", out);
}
