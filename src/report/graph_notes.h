// Says which figures of a trace rest on graphs that were not recorded node by node.
#pragma once

#include "table/result.h"
#include "trace/trace.h"

// NULL if there are none. The caller frees it.
char *graph_note(const struct trace *trace);
// Adds their counts to the context.
void graph_context(const struct trace *trace, struct result *result);
