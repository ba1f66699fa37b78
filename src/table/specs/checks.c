// What `doctor` found on this machine.
#include "table/specs.h"

static const struct column columns[] = {
    {"check", "Check", UNIT_TEXT},
    {"status", "Status", UNIT_TEXT},
    {"message", "Message", UNIT_TEXT},
};

const struct table_spec checks_spec = {"checks", "This machine", TABLE_COLUMNS(columns)};
