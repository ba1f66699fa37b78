// The machine instructions of a kernel that ran, with their time and traffic.
#include "table/line_columns.h"

const struct table_spec instructions_spec = {
    .name = "instructions", .title = "Machine code", TABLE_COLUMNS(line_columns)};
