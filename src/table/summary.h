// The summary table, which every command may add to.
#pragma once

#include "table/result.h"
#include "table/specs.h"

// Adds one paragraph.
void summary_add(struct result *result, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
