// Says which figures of a trace rest on graphs that were not recorded node by node.
#pragma once

#include "report/busy.h"
#include "table/result.h"

// NULL if there are none. The caller frees it.
char *graph_note(const struct gpu_usage *usage);
// Adds their counts to the context.
void graph_context(const struct gpu_usage *usage, struct result *result);
