// explain/whole_program.c writes the rows: the kernels that take most of a program's GPU time.
#include "table/specs.h"

static const struct column columns[] = {
    {"kernel", "Kernel", UNIT_NAME},
    {"launches", "Launches", UNIT_COUNT},
    {"total_ns", "Total", UNIT_NS},
    {"time_share", "Share", UNIT_FRACTION, .decimals = 4},
    {"cause", "Cause", UNIT_TEXT},
    {"of_limit", NULL, UNIT_FRACTION, .decimals = 4},
    {"shapes_tried", "Shapes tried", UNIT_COUNT, .optional = true},
    {"library", "Library", UNIT_TEXT, .optional = true},
};

const struct table_spec busiest_spec = {"busiest", "Busiest kernels", TABLE_COLUMNS(columns)};
