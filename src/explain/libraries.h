// Tells a library's kernels from a program's own. Their code and launches are not the user's to
// change.
#pragma once

#include "subject/subject.h"

// Such as "PyTorch"; NULL for a kernel that may be the user's own.
const char *library_of(const struct entry *entry);
