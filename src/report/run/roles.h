// What each site means for the order of a run: which calls wait, and which work shares a stream.
#pragma once

#include "trace/calls.h"
#include "trace/trace.h"

enum role {
    ROLE_NONE,
    ROLE_COMPUTE,
    ROLE_COMMUNICATION, // a kernel that moves data between GPUs
    ROLE_COPY,          // or memset
};

// A process with one of its GPUs. In most jobs each process has one.
struct rank {
    uint32_t process;
    uint32_t device; // as the process numbers them
};

struct site_role {
    enum role role;
    uint32_t stream, rank; // of GPU work; both are numbered from 0 across the trace
    uint32_t name;         // of GPU work; numbered too, and so the same in any format of the file
};

struct roles {
    struct site_role *of_site;
    struct rank *ranks; // an stb_ds array
    size_t stream_count;
};

struct roles roles_of(const struct trace *trace);
void roles_clear(struct roles *roles);

static inline const struct site_role *role_of(const struct roles *roles, const struct span *span) {
    return &roles->of_site[span->site];
}

// Whether it has any of these traits.
static inline bool call_is(const struct trace *trace, const struct span *call, uint32_t traits) {
    return site_of(trace, call)->traits & traits;
}

// Whether it returns only once the GPU has done some work.
bool call_waits(const struct trace *trace, const struct span *call);

// The first work that the thread launches from this call on. NULL if none comes soon, or if code
// is loaded first, since the host was then setting up or compiling.
const struct span *work_after(const struct trace *trace, const struct span *span);

bool site_is_upload(const struct site *site);
bool site_is_download(const struct site *site);
bool site_is_pageable(const struct site *site);

static inline bool site_is_host_copy(const struct site *site) {
    return site_is_upload(site) || site_is_download(site);
}
