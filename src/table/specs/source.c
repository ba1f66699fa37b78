// All lines of a kernel, with their traffic.
#include "table/line_columns.h"

const struct table_spec source_spec = {.name = "source",
                                       .title = "Annotated source",
                                       .columns = line_columns,
                                       .column_count = LINE_COLUMNS};
