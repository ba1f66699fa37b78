// A running hash of several things, for cache keys and for telling whether two things are the same.
#pragma once

#include "base/hash.h"

#include <stdint.h>
#include <string.h>

static inline uint64_t digest_bytes(uint64_t digest, const void *data, size_t bytes) {
    return XXH64(bytes ? data : "", bytes, digest);
}

// Takes NULL, which differs from an empty text.
static inline uint64_t digest_text(uint64_t digest, const char *text) {
    return digest_bytes(digest, text, text ? strlen(text) + 1 : 0);
}

static inline uint64_t digest_number(uint64_t digest, uint64_t number) {
    return digest_bytes(digest, &number, sizeof number);
}
