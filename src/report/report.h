// A finished trace's tables and findings.
#pragma once

#include "table/findings.h"
#include "table/result.h"
#include "trace/trace.h"

// tables/NAME.c defines NAME_spec and NAME_build. A table of single spans is computed as it is
// read, so the trace must outlast it.
#define X(name) void name##_build(const struct trace *trace, struct table *table);
#include "trace_tables.inc"
#undef X

// rules/NAME.c defines NAME_rule.
#define X(name) void name##_rule(const struct trace *trace, struct table *findings);
#include "rules.inc"
#undef X

// These lists are separated by spaces: all of a trace's tables, and those shown unless the user
// picks others.
extern const char report_tables[];
const char *report_usual_tables(const struct trace *trace);

// Adds the context, and the tables in `names`, to a result.
void report_build(const struct trace *trace, const char *names, struct result *result);
