// A finished trace out, in other tools' formats. Each streams, in time linear in the spans, and
// leaves write errors on the stream for the caller to check.
#pragma once

#include "trace/trace.h"

#include <stdio.h>

int export_chrome(FILE *out, const struct trace *trace);
int export_perfetto(FILE *out, const struct trace *trace);
// `out` must be an empty regular file.
int export_sqlite(FILE *out, const struct trace *trace);
