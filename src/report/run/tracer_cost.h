// A user gains what the untraced program does, and tracing makes the host slower.
#pragma once

#include "report/run/run.h"

// The lags of the run's graph, as they would be without a tracer. The caller frees them.
int64_t *untraced_lags(const struct run *run);
