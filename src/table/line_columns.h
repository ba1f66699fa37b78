// The columns that `lines`, `source` and `instructions` share. A row that is one instruction has an
// offset.
#pragma once

#include "table/specs.h"

enum { LINE_COLUMNS = 14 };

// `instructions` has them all, and the others the first LINE_COLUMNS.
static const struct column line_columns[] = {
    {"kernel", "Kernel", UNIT_NAME},
    {"file", NULL, UNIT_TEXT},
    {"line", "Line"},
    {"shared_wavefronts", "Wavefronts", UNIT_COUNT},
    {"shared_ideal", "Ideal", UNIT_COUNT},
    {"global_sectors", "Sectors", UNIT_COUNT},
    {"global_ideal", "Ideal", UNIT_COUNT},
    {"offset", "Offset"},
    {"variant", "Variant", UNIT_TEXT},
    {"source", "Source", UNIT_TEXT},
    {"time_share", "Time", UNIT_FRACTION, .decimals = 4},
    {"stall", "Waits for", UNIT_TEXT},
    {"runs", "Runs", UNIT_COUNT},
    {"active_lanes", "Lanes", .decimals = 1},
    [LINE_COLUMNS] = {"function", NULL, UNIT_NAME},
    {"text", "Instruction", UNIT_TEXT},
};
