// How often instructions ran, where only samples say so.
#pragma once

#include "explain/evidence.h"

// If instructions were not counted, as without the Sanitizer library, this sets their COUNT_RUNS
// from how often each was sampled as it started. False if neither is known.
bool sampled_runs_fill(struct evidence *evidence);
