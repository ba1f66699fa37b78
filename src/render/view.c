#include "render/render.h"

#include "base/util.h"

#include <inttypes.h>
#include <math.h>

struct view view_of(const struct result *result) {
    struct view view = {.context = result->context, .table_count = result->table_count};
    for (size_t i = 0; i < result->table_count; i++)
        view.tables[i] = &result->tables[i];
    return view;
}

size_t view_rows(const struct view *view, const struct table *table) {
    return view->top ? MIN(view->top, table->row_count) : table->row_count;
}

double rounded(struct cell cell, const struct column *column) {
    double scale = pow(10, column->decimals);
    return round(cell.real * scale) / scale;
}

void write_number(FILE *out, struct cell cell, const struct column *column) {
    if (cell.type == CELL_INTEGER)
        fprintf(out, "%" PRId64, cell.integer);
    else if (cell.type == CELL_REAL)
        fprintf(out, "%.*f", column->decimals, rounded(cell, column));
}
