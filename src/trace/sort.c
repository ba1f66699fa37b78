#include "trace/sort.h"

#include "base/util.h"

enum { BUCKETS = 2048, FEW = 16 };

static int compare(const void *first, const void *second) {
    const struct span *a = first, *b = second;
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    if (a->end_ns != b->end_ns)
        return COMPARE(b->end_ns, a->end_ns);
    return a->correlation != b->correlation ? COMPARE(a->correlation, b->correlation)
                                            : COMPARE(a->site, b->site);
}

static void insertion_sort(struct span *spans, size_t count) {
    for (size_t i = 1; i < count; i++) {
        struct span span = spans[i];
        size_t at = i;
        for (; at && compare(&spans[at - 1], &span) > 0; at--)
            spans[at] = spans[at - 1];
        spans[at] = span;
    }
}

// Moves each span to the bucket of its start, and gives the buckets' ends.
static void distribute(struct span *spans, size_t count, int64_t least, int shift, size_t buckets,
                       size_t *ends) {
    size_t next[BUCKETS];
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(uint64_t)(spans[i].start_ns - least) >> shift]++;
    for (size_t bucket = 0, total = 0; bucket < buckets; bucket++) {
        next[bucket] = total;
        ends[bucket] = total += ends[bucket];
    }
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        while (next[bucket] < ends[bucket]) {
            struct span span = spans[next[bucket]];
            size_t *home = &next[(uint64_t)(span.start_ns - least) >> shift];
            spans[next[bucket]] = spans[*home];
            spans[(*home)++] = span;
        }
    }
}

void spans_sort(struct span *spans, size_t count) {
    if (count <= FEW) {
        insertion_sort(spans, count);
        return;
    }
    int64_t least = spans[0].start_ns, most = least;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        least = MIN(least, spans[i].start_ns);
        most = MAX(most, spans[i].start_ns);
        sorted = sorted && compare(&spans[i - 1], &spans[i]) <= 0;
    }
    if (sorted)
        return;
    if (least == most) {
        qsort(spans, count, sizeof *spans, compare);
        return;
    }
    size_t buckets = MIN(BUCKETS, count / 2), ends[BUCKETS];
    int shift = 0;
    while ((uint64_t)(most - least) >> shift >= buckets)
        shift++;
    distribute(spans, count, least, shift, buckets, ends);
    for (size_t bucket = 0, first = 0; bucket < buckets; first = ends[bucket++])
        spans_sort(spans + first, ends[bucket] - first);
}
