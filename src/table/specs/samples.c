// The distribution behind each row of `timings`, which `timing` numbers from 0. Spaces separate
// the quantiles, which run evenly from the fastest sample to the slowest.
#include "table/specs.h"

static const struct column columns[] = {
    {"timing", "Row", UNIT_NONE}, {"kernel", "Kernel", UNIT_NAME},   {"min_ns", "Min", UNIT_NS},
    {"q1_ns", "25%", UNIT_NS},    {"median_ns", "Median", UNIT_NS},  {"q3_ns", "75%", UNIT_NS},
    {"max_ns", "Max", UNIT_NS},   {"quantiles_ns", NULL, UNIT_TEXT},
};

const struct table_spec samples_spec = {"samples", "Samples", TABLE_COLUMNS(columns)};
