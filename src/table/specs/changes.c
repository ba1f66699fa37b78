// `ratio` is the new value over the base's, and `low` and `high` bound it.
#include "table/specs.h"

static const struct column columns[] = {
    {"name", "Name", UNIT_NAME},
    {"base", "Base", UNIT_TEXT},
    {"new", "New", UNIT_TEXT},
    {"ratio", "Ratio", UNIT_RATIO, 4},
    {"low", "From", UNIT_RATIO, 4, true},
    {"high", "To", UNIT_RATIO, 4, true},
    {"verdict", "Verdict", UNIT_TEXT},
    {"note", "Note", UNIT_TEXT},
};

const struct table_spec changes_spec = {"changes", "Changes", TABLE_COLUMNS(columns)};
