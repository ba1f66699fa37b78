// Reads a database in Nsight Systems' SQLite schema, of which any table may be missing.
#pragma once

#include "trace/trace.h"

// Adds one run to a trace. The caller then calls trace_finish(), or only trace_clear() on failure.
int trace_load_sqlite(struct trace *trace, const char *path);
