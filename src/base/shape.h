// The dimensions of a launch.
#pragma once

#include "base/gpu_sizes.h"
#include "base/text.h"

// The same on every architecture.
enum { MAX_BLOCK_THREADS = 1024, SM_REGISTERS = 65536 };

struct shape {
    unsigned grid[3], block[3];
    unsigned cluster[3];   // zeros for a launch that names none
    unsigned shared_bytes; // dynamic
    bool cooperative;
};

static inline uint64_t volume(const unsigned sides[3]) {
    return (uint64_t)sides[0] * sides[1] * sides[2];
}

// "32,16,1".
static inline struct label format_sides(const unsigned sides[3]) {
    struct label label;
    snprintf(label.text, sizeof label.text, "%u,%u,%u", sides[0], sides[1], sides[2]);
    return label;
}
