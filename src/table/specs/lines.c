// The lines of a kernel that take time, or that reach shared or global memory.
#include "table/line_columns.h"

const struct table_spec lines_spec = {.name = "lines",
                                      .title = "Time and traffic by line",
                                      .columns = line_columns,
                                      .column_count = LINE_COLUMNS};
