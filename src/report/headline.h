// A trace in a few sentences, and its context.
#pragma once

#include "table/result.h"
#include "trace/trace.h"

void headline_context(const struct trace *trace, struct result *result);
void headline_build(const struct trace *trace, struct result *result);

size_t cuda_process_count(const struct trace *trace);
// "rank 3 (pid 4711)" or "python (pid 4711)", which the caller frees.
char *process_title(const struct process *process);
