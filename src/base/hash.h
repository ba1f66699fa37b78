// xxHash, compiled in so that even the injected libraries can use it.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>
