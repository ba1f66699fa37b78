// The columns that `lines` and `source` share. A row without line information has an offset.
#pragma once

#include "table/specs.h"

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
};
