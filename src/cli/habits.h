// The ways to pick tables that people know from nvprof and from older reports.
#pragma once

#include "cli/options.h"

extern const struct option_group habit_options;

// Turns them into the shared output options.
void habits_apply(void);
