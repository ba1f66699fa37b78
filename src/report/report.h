// A finished trace's tables and findings.
#pragma once

#include "report/run/advice.h"
#include "table/findings.h"
#include "table/result.h"
#include "trace/trace.h"

// tables/NAME.c defines NAME_spec and NAME_build. A table of single spans is computed as it is
// read, so the trace must outlast it.
#define X(name) void name##_build(const struct trace *trace, struct table *table);
#include "trace_tables.inc"
#undef X

// run/tables/NAME.c does the same for a table that needs the run's steps or its replay.
#define X(name) void name##_build(struct run *run, struct table *table);
#include "run_tables.inc"
#undef X

// rules/NAME.c defines NAME_rule. The run is ready for a replay.
#define X(name) void name##_rule(const struct run *run, struct advice **list);
#include "rules.inc"
#undef X

// All of a trace's tables, separated by spaces.
extern const char report_tables[];
// Those shown unless the user picks others, and then `more`. The caller frees the list.
char *report_usual_tables(const struct trace *trace, const char *more);

struct report_request {
    const char *tables;
    bool overview;           // the user picked no tables, so `steps` is left out if it is very long
    const char *step_range;  // NULL to find the loop
    const char **what_ifs;   // an stb_ds array: see run/what_if.h
    struct overlay *overlay; // NULL, or gets what a timeline shows of the report
    const struct job *job;   // NULL, or the job of which the trace is a sample
};

// Adds the context, the tables and the answers to a result. Fails if the range or a question names
// something that the trace lacks.
int report_answer(const struct trace *trace, const struct report_request *request,
                  struct result *result);
