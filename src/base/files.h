// Whole files in memory, and private folders for temporary ones. For the executable alone.
#pragma once

#include <stddef.h>

// The caller frees the contents, which a NUL follows. A file over the limit is refused.
int file_read(const char *path, size_t limit_bytes, char **contents, size_t *bytes);
int file_write(const char *path, const void *contents, size_t bytes);

// A new folder under TMPDIR that only this user can enter.
int scratch_create(char **path);
// Removes it with all that it holds, without following links, and frees the path. Takes NULL.
void scratch_remove(char **path);

#define AUTO_SCRATCH __attribute__((cleanup(scratch_remove)))
