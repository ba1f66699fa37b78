// Adds one run in gpulap's own format to a trace, as far as it is whole. `name` is for messages.
#pragma once

#include "trace/trace.h"

#include <stdio.h>

int trace_load_file(struct trace *trace, FILE *in, const char *name);
int trace_load_spool(struct trace *trace, const char *folder);
