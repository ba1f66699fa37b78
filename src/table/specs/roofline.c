// A kernel's arithmetic in each precision that it uses, against what the card can do. The roof at
// an intensity is the lower of `peak_flop_per_s` and `flop_per_byte` × `peak_bytes_per_s`.
#include "table/specs.h"

static const struct column columns[] = {
    {"kernel", "Kernel", UNIT_NAME},
    {"variant", "Variant", UNIT_TEXT, .optional = true},
    {"precision", "Precision", UNIT_TEXT},
    {"flop_per_s", "Rate", UNIT_FLOP_PER_S},
    {"peak_flop_per_s", "Peak", UNIT_FLOP_PER_S},
    {"flop_per_byte", "FLOP a byte", .decimals = 3},
    {"peak_bytes_per_s", "DRAM's peak", UNIT_BYTES_PER_S, .optional = true},
    {"of_roof", "Of the roof", UNIT_FRACTION, .decimals = 4},
};

const struct table_spec roofline_spec = {
    .name = "roofline", .title = "Roofline", TABLE_COLUMNS(columns)};
