// What each kind of site, copy and memory is. Code asks here, and never compares kinds by order.
#pragma once

#include "trace/format.h"

#include <stdbool.h>

// The lists into which a trace sorts its spans.
enum span_list {
    LIST_CALLS,
    LIST_OS_CALLS,
    LIST_WORK,
    LIST_RANGES,
    LIST_MARKS,
    LIST_SAMPLES,
    LIST_GPU_RANGES,
    LIST_COUNT
};

enum kind_flag {
    KIND_NVTX = 1 << 0,         // the program named it, and it has a domain
    KIND_INSTANT = 1 << 1,      // it has no duration
    KIND_OPENS_RANGE = 1 << 2,  // in a file it is one event, which a later one closes
    KIND_CLOSES_RANGE = 1 << 3, // that later event, which is in no list
    KIND_STACKED = 1 << 4,      // its ranges nest within a thread; others are matched by an id
};

struct label_parts {
    const struct site *site;
    const char *name, *domain; // the site's two strings
};

struct kind_description {
    const char *category; // in exported timelines: "kernel", "copy", "nvtx" and so on
    enum span_list list;
    // The text that tables show, which the caller frees.
    char *(*make_label)(const struct label_parts *parts);
    unsigned flags;
};

extern const struct kind_description site_kinds[SITE_KIND_COUNT];

static inline const struct kind_description *site_kind(const struct site *site) {
    return &site_kinds[site->kind];
}

// Whether its kind has any of these flags.
static inline bool site_has(const struct site *site, unsigned flags) {
    return site_kind(site)->flags & flags;
}

// A kernel, copy or memset.
static inline bool site_is_work(const struct site *site) {
    return site_kind(site)->list == LIST_WORK;
}

static inline bool site_is_cuda_call(const struct site *site) {
    return site_kind(site)->list == LIST_CALLS;
}

// Sets of kinds: KIND(COPY) | KIND(MEMSET).
#define KIND(name) (1U << SITE_##name)
static_assert(SITE_KIND_COUNT <= 32, "a set of kinds has a bit for each");

static inline bool site_is_among(const struct site *site, unsigned kinds) {
    return kinds >> site->kind & 1;
}

// The length of a range's name without the details that PyTorch's emit_nvtx() adds.
size_t range_stem_length(const char *name);

// Whether it is a copy that the driver made by itself, of managed memory.
bool site_is_migration(const struct site *site);
// "Host-to-Device" and so on; "Unknown" for any other number.
const char *copy_kind_name(enum copy_kind kind);
// "Pageable", "Device" and so on; NULL for MEMORY_UNKNOWN, and for any other number.
const char *memory_kind_name(enum memory_kind kind);
