// Very many values, kept for their exact totals at 4 bytes each.
#pragma once

#include "report/totals.h"

// Starts as all zeros. Both are stb_ds arrays.
struct tally {
    uint32_t *small;
    int64_t *large; // the few that do not fit
};

// The value must not be negative.
static inline void tally_add(struct tally *tally, int64_t value) {
    if ((uint64_t)value <= UINT32_MAX)
        arrput(tally->small, (uint32_t)value);
    else
        arrput(tally->large, value);
}

// The same as totals_of() would give for the values.
struct totals tally_totals(const struct tally *tally);
void tally_clear(struct tally *tally);
