#include "report/job/tally.h"

#include <math.h>

static int64_t value_at(const struct tally *tally, size_t index) {
    size_t small = arrlenu(tally->small);
    return index < small ? tally->small[index] : tally->large[index - small];
}

// The value with `rank` others before it. Each round counts the values in 256 equal parts of the
// range, and goes on with the part that holds the rank. So nothing is copied or moved.
static int64_t find_rank(const struct tally *tally, const struct totals *totals, int64_t rank) {
    enum { PARTS = 256 };
    int64_t low = totals->min;
    for (uint64_t width = (uint64_t)(totals->max - low); width;) {
        int shift = 0;
        while (width >> shift >= PARTS)
            shift++;

        int64_t counts[PARTS] = {0}, part = 0;
        for (int64_t i = 0; i < totals->count; i++) {
            uint64_t offset = (uint64_t)(value_at(tally, (size_t)i) - low);
            if (offset <= width)
                counts[offset >> shift]++;
        }
        while (rank >= counts[part])
            rank -= counts[part++];
        low += part << shift;
        width = (UINT64_C(1) << shift) - 1;
    }
    return low;
}

struct totals tally_totals(const struct tally *tally) {
    size_t count = arrlenu(tally->small) + arrlenu(tally->large);
    if (!count)
        return (struct totals){0};

    struct totals totals = {.count = (int64_t)count, .min = INT64_MAX};
    for (size_t i = 0; i < count; i++) {
        int64_t value = value_at(tally, i);
        totals.sum += value;
        totals.min = MIN(totals.min, value);
        totals.max = MAX(totals.max, value);
    }

    long double mean = (long double)totals.sum / count, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (value_at(tally, i) - mean) * (value_at(tally, i) - mean);
    totals.mean = (double)mean;
    totals.deviation = (double)sqrtl(squares / MAX(count - 1, 1));

    totals.median = ((double)find_rank(tally, &totals, (totals.count - 1) / 2) +
                     (double)find_rank(tally, &totals, totals.count / 2)) /
                    2;
    return totals;
}

void tally_clear(struct tally *tally) {
    arrfree(tally->small);
    arrfree(tally->large);
}
