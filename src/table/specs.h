// Every kind of table. NAME.c, in table/specs or report/tables, defines NAME_spec.
#pragma once

#include "table/table.h"

#define X(name) extern const struct table_spec name##_spec;
#include "specs.inc"
#undef X

// NULL if there is no table of that name.
const struct table_spec *spec_find(const char *name);
