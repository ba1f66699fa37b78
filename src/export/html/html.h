// Any result as one page that works offline. Its text and tables need no script; the scripts add
// sorting, the timeline and the charts.
#pragma once

#include "table/result.h"
#include "trace/trace.h"

#include <stdio.h>

// `trace` is the one that the result was built from, or NULL.
int export_html(FILE *out, const struct result *result, const struct trace *trace);

// The rest is shared by the files of this folder.

// Users' text, safe between tags and in a quoted attribute. Very long text is cut.
void html_text(FILE *out, const char *text);
// A kernel's name, shortened, with the whole of it a hover away.
void html_name(FILE *out, const char *name);

// The table as a section, with as many rows as fit in about `budget_bytes`.
void html_table(FILE *out, const struct table *table, size_t budget_bytes);

// The timeline's data, in base 64. See timeline.c for its form.
void html_timeline(FILE *out, const struct trace *trace, size_t budget_bytes);
