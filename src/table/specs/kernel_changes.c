// What differs between two explanations of a kernel. `ratio` is the new value over the baseline's.
#include "table/specs.h"

static const struct column columns[] = {
    {"kernel", "Kernel", UNIT_NAME},
    {"figure", "Figure", UNIT_TEXT},
    {"base", "Base", UNIT_TEXT},
    {"new", "New", UNIT_TEXT},
    {"ratio", "Ratio", UNIT_RATIO, .decimals = 4},
};

const struct table_spec kernel_changes_spec = {
    .name = "kernel_changes",
    .title = "What changed in the kernels",
    TABLE_COLUMNS(columns),
};
