// Whole files in memory, and private folders for temporary ones. For the executable alone.
#pragma once

#include <stddef.h>

// The caller frees the contents, which a NUL follows. A file over the limit is refused.
int file_read(const char *path, size_t limit_bytes, char **contents, size_t *bytes);
int file_write(const char *path, const void *contents, size_t bytes);

struct file_map {
    const unsigned char *data;
    size_t bytes;
};

// For a file of any size, of which little may be needed. It must be a plain one, and not empty.
int file_map(const char *path, struct file_map *map);
void file_unmap(struct file_map *map);

// A new folder under TMPDIR that only this user can enter.
int scratch_create(char **path);
// Removes it with all that it holds, without following links, and frees the path. Takes NULL.
void scratch_remove(char **path);

#define AUTO_SCRATCH __attribute__((cleanup(scratch_remove)))
