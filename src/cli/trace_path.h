// Where a new trace goes: its name, and the spool that stands in for it while the program runs.
#pragma once

#include <stdbool.h>

// Replaces %p, %h, %q{NAME} and %% in -o's pattern. The caller frees the path.
int trace_path_expand(const char *pattern, char **path);

// Makes the empty spool folder for `*path`, or for the next free traceN.gpulap if that is NULL.
// An empty file holds the path meanwhile, so that a glob finds a run whose gpulap was killed.
// The caller frees both; the spool's name is absolute.
int trace_path_claim(char **path, bool replace, char **spool);
// Whether the path is still only held by that empty file.
bool trace_path_is_held(const char *path);
