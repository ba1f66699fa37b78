// A kernel's use of the card, as fractions of each unit's peak, and the verdict.
#include "table/specs.h"

static const struct column columns[] = {
    {"kernel", "Kernel", UNIT_NAME},
    {"variant", "Variant", UNIT_TEXT},
    {"median_ns", "Time", UNIT_NS, .decimals = 1},
    {"dram_bytes_per_s", "DRAM", UNIT_BYTES_PER_S},
    {"dram_of_peak", "Of peak", UNIT_FRACTION, .decimals = 4},
    {"flop_per_s", "Arithmetic", UNIT_FLOP_PER_S},
    {"arithmetic_of_peak", "Of peak", UNIT_FRACTION, .decimals = 4},
    {"tensor_of_peak", "Tensor cores", UNIT_FRACTION, .decimals = 4},
    {"l2_of_peak", "L2", UNIT_FRACTION, .decimals = 4},
    {"l1_of_peak", "L1 and shared", UNIT_FRACTION, .decimals = 4},
    {"issue_of_peak", "Issue", UNIT_FRACTION, .decimals = 4},
    {"occupancy", "Occupancy", UNIT_FRACTION, .decimals = 4},
    {"achieved_occupancy", "Achieved", UNIT_FRACTION, .decimals = 4},
    {"limiter", "Limiter", UNIT_TEXT},
    {"bound", "Bound", UNIT_TEXT},
    {"verdict", "Verdict", UNIT_TEXT},
    {"cause", "Cause", UNIT_TEXT},
    {"file", "File", UNIT_NAME},
    {"line", "Line"},
    {"saving_ns", "Saves", UNIT_NS},
    {"of_limit", "Of the limit", UNIT_FRACTION, .decimals = 4},
    {"precision", "Precision", UNIT_TEXT},
    {"integer_of_peak", "Integer", UNIT_FRACTION, .decimals = 4},
    {"special_of_peak", "Special functions", UNIT_FRACTION, .decimals = 4},
    {"double_of_peak", "Double precision", UNIT_FRACTION, .decimals = 4},
    {"active_lanes", "Lanes", .decimals = 1},
    {"l1_hit_rate", "L1 hits", UNIT_FRACTION, .decimals = 4},
    {"l2_hit_rate", "L2 hits", UNIT_FRACTION, .decimals = 4},
    {"waves", "Waves", .decimals = 2},
    {"sm_balance", "SMs in use", UNIT_FRACTION, .decimals = 4},
};

const struct table_spec explanations_spec = {
    .name = "explanations", .title = "Verdicts", TABLE_COLUMNS(columns)};
