#include "trace/search.h"

// Bisects items of `stride` bytes that each start with a time, and counts those before `time_ns`.
static size_t count_before(const void *items, size_t count, size_t stride, int64_t time_ns) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const int64_t *)((const char *)items + middle * stride) < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t first_span_from(const struct span *spans, int64_t time_ns) {
    static_assert(offsetof(struct span, start_ns) == 0, "a span starts with its time");
    return count_before(spans, arrlenu(spans), sizeof *spans, time_ns);
}

size_t times_until(const int64_t *times_ns, size_t count, int64_t time_ns) {
    return count_before(times_ns, count, sizeof *times_ns, time_ns + 1);
}
