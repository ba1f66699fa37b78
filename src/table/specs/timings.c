// measure/timings.c writes the rows.
#include "table/specs.h"

static const struct column columns[] = {
    {"kernel", "Kernel", UNIT_NAME},
    {"variant", "Variant", UNIT_TEXT},
    {"size", "Size", UNIT_TEXT},
    {"grid", "Grid", UNIT_TEXT, .optional = true},
    {"block", "Block", UNIT_TEXT},
    {"median_ns", "Median", UNIT_NS, 1},
    {"margin_ns", "±", UNIT_NS, 1},
    {"ci_low_ns", NULL, UNIT_NS, 1},
    {"ci_high_ns", NULL, UNIT_NS, 1},
    {"ratio", "Ratio", UNIT_RATIO, 4},
    {"rank", "Rank", UNIT_COUNT},
    {"check", "Check", UNIT_TEXT},
    {"bytes_per_s", "Bandwidth", UNIT_BYTES_PER_S},
    {"flop_per_s", "Arithmetic", UNIT_FLOP_PER_S},
    {"samples", "Samples", UNIT_COUNT, .optional = true},
    {"throttled", NULL, UNIT_COUNT},
    {"registers", "Regs", UNIT_COUNT, .optional = true},
    {"shared_bytes", NULL, UNIT_BYTES},
    {"host_ns", "Host", UNIT_NS, 1, .optional = true},
    {"drift_ns", NULL, UNIT_NS, 1},
    {"clock_khz", NULL, UNIT_COUNT},
    {"sustained_ns", "In a loop", UNIT_NS, 1},
    {"watts", "Power", UNIT_WATTS, 1},
    {"joules", "Energy", UNIT_JOULES, 7},
    {"reason", "Note", UNIT_TEXT},
};

const struct table_spec timings_spec = {"timings", "Timings", TABLE_COLUMNS(columns)};
