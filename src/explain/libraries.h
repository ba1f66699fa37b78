// Tells a library's kernels from a program's own. Their code and launches are not the user's to
// change.
#pragma once

#include "subject/subject.h"

// Such as "PyTorch"; NULL for a kernel that may be the user's own.
const char *library_of(const struct entry *entry);

// What the caller of such a kernel can do about a cause of its time, as a sentence that goes on
// from the kernel as its subject; NULL if only the library's makers can do anything.
const char *library_advice(const char *cause);
