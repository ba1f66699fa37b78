// Growing arrays and hash maps (stb_ds) and allocation that cannot fail (libiberty's xmalloc and
// xasprintf). Both end the process when memory runs out, so they are for the executable alone.
#pragma once

#include "base/util.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#define STBDS_REALLOC(context, pointer, bytes) xrealloc(pointer, bytes)
#define STBDS_FREE(context, pointer) free(pointer)
#include <stb/stb_ds.h>

static inline void free_array_variable(void *variable) {
    char *array;
    memcpy(&array, variable, sizeof array); // a cast would break the aliasing rules
    arrfree(array);
}

#define AUTO_ARRAY __attribute__((cleanup(free_array_variable)))

// Declares `item` as a pointer to each element of an stb_ds array in turn.
#define FOR_EACH(item, array)                                                                      \
    for (__typeof__(*(array)) *item = (array); item && item < (array) + arrlen(array); item++)

// qsort, for an stb_ds array that may be empty.
#define SORT_ARRAY(array, compare)                                                                 \
    ((array) ? qsort(array, arrlenu(array), sizeof *(array), compare) : (void)0)

// A copy of the text up to the first of the characters in `stops`, which the caller frees.
static inline char *copy_until(const char *text, const char *stops) {
    return xstrndup(text, strcspn(text, stops));
}

// For an stb_ds array that owns its texts.
bool names_include(char **names, const char *name);
void names_clear(char ***names);
#define AUTO_NAMES __attribute__((cleanup(names_clear)))
