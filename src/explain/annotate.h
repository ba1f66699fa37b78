// Shows a kernel's source with the time and the memory traffic of each line.
#pragma once

#include "explain/line_counts.h"
#include "table/result.h"

struct explanation;

// Fills `lines`, `source` and `instructions`.
void annotate_source(const struct explanation *explanation, const struct line_counts *lines,
                     struct result *result);

// As tables show a source file's path. The caller frees it. Takes NULL.
char *annotate_path(const char *path);
