// Stretches of time, and places in lists that are in order of time.
#pragma once

#include "trace/trace.h"

// From `from_ns` to just before `to_ns`.
struct stretch {
    int64_t from_ns, to_ns;
};

static inline bool starts_in(const struct span *span, struct stretch stretch) {
    return span->start_ns >= stretch.from_ns && span->start_ns < stretch.to_ns;
}

static inline int64_t length_ns(struct stretch stretch) {
    return stretch.to_ns - stretch.from_ns;
}

// The index of the first of a finished trace's spans that starts at or after this time.
size_t first_span_from(const struct span *spans, int64_t time_ns);

// How many of these ascending times are at or before this one.
size_t times_until(const int64_t *times_ns, size_t count, int64_t time_ns);

// Declares `item` as a pointer to each of a finished trace's spans that starts in a stretch.
#define FOR_EACH_IN(item, spans, stretch)                                                          \
    for (const struct span *item = (spans) ? (spans) + first_span_from(spans, (stretch).from_ns)   \
                                           : NULL;                                                 \
         item && item < (spans) + arrlen(spans) && item->start_ns < (stretch).to_ns; item++)
