// Total times in two traces, or of the lines of two explanations. `change_ns` is the new one less
// the baseline's.
#include "table/specs.h"

static const struct column columns[] = {
    {"kind", "Kind", UNIT_TEXT},
    {"base_ns", "Base", UNIT_NS, .optional = true},
    {"new_ns", "New", UNIT_NS, .optional = true},
    {"change_ns", "Change", UNIT_NS},
    {"name", "Name", UNIT_NAME},
};

const struct table_spec causes_spec = {
    .name = "causes",
    .title = "What made the difference",
    TABLE_COLUMNS(columns),
};
