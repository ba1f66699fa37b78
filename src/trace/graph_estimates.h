// With `--graphs sampled`, most launches of a graph are recorded as one piece. A graph runs the
// same nodes every time, so those of its last launch that was recorded by node can stand in for
// them. Their number is then exact, and the launch keeps its start and, if known, its end. Their
// own times are estimates, and their sites say so: see enum work_basis.
#pragma once

#include "trace/trace.h"

bool trace_has_whole_graphs(const struct trace *trace);
// Needs the work in order, and leaves it unordered and with dropped spans.
void estimate_graph_nodes(struct trace *trace);
