// Builds a chunk of notes. The injected recorder uses this too.
#pragma once

#include <stddef.h>

// Starts as all zeros. A note that does not fit is left out.
struct notes {
    size_t bytes;
    char text[2048];
};

void notes_add(struct notes *notes, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
