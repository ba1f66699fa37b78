#include "report/run/roles.h"

static enum role role_of_site(const struct trace *trace, const struct site *site) {
    const char *label = trace_string(trace, site->label);
    if (site->kind == SITE_KERNEL)
        return strstr(label, "nccl") ? ROLE_COMMUNICATION : ROLE_COMPUTE;
    return site_is_work(site) ? ROLE_COPY : ROLE_NONE;
}

struct numbering {
    uint64_t key;
    uint32_t value;
};

// Numbers pairs from 0, in the order in which they first come.
static uint32_t number_of(struct numbering **numbers, uint32_t first, uint32_t second) {
    uint64_t key = (uint64_t)first << 32 | second;
    uint32_t next = (uint32_t)hmlenu(*numbers);
    if (hmgeti(*numbers, key) < 0)
        hmput(*numbers, key, next);
    return hmget(*numbers, key);
}

static int compare_places(const void *a, const void *b) {
    const struct site *left = *(const struct site *const *)a;
    const struct site *right = *(const struct site *const *)b;
    if (left->process != right->process)
        return COMPARE(left->process, right->process);
    if (left->device != right->device)
        return COMPARE(left->device, right->device);
    return COMPARE(left->stream, right->stream);
}

// An stb_ds array of the sites that have GPU work, in the order of their first. trace->sites also
// holds those that a filter has emptied, in an order that depends on the file's format.
static const struct site **working_sites(const struct trace *trace) {
    AUTO_FREE bool *seen = XCNEWVEC(bool, arrlenu(trace->sites));
    const struct site **sites = NULL;
    FOR_EACH (work, trace->work) {
        if (!seen[work->site])
            arrput(sites, site_of(trace, work));
        seen[work->site] = true;
    }
    return sites;
}

struct roles roles_of(const struct trace *trace) {
    struct roles roles = {.of_site = XCNEWVEC(struct site_role, arrlenu(trace->sites))};
    FOR_EACH (site, trace->sites)
        roles.of_site[site - trace->sites].role = role_of_site(trace, site);

    struct numbering *names = NULL, *ranks = NULL, *streams = NULL;
    AUTO_ARRAY const struct site **sites = working_sites(trace);
    for (size_t i = 0; i < arrlenu(sites); i++)
        roles.of_site[sites[i] - trace->sites].name = number_of(&names, sites[i]->label, 0);

    SORT_ARRAY(sites, compare_places);
    for (size_t i = 0; i < arrlenu(sites); i++) {
        const struct site *site = sites[i];
        struct site_role *own = &roles.of_site[site - trace->sites];
        own->rank = number_of(&ranks, site->process, site->gpu);
        own->stream = number_of(&streams, own->rank, site->stream);
        if (own->rank == arrlenu(roles.ranks))
            arrput(roles.ranks, ((struct rank){.process = site->process, .device = site->device}));
    }

    roles.stream_count = hmlenu(streams);
    hmfree(names);
    hmfree(ranks);
    hmfree(streams);
    return roles;
}

void roles_clear(struct roles *roles) {
    free(roles->of_site);
    arrfree(roles->ranks);
}

bool site_is_upload(const struct site *site) {
    return site->copy == COPY_HOST_TO_DEVICE || site->copy == COPY_HOST_TO_ARRAY;
}

bool site_is_download(const struct site *site) {
    return site->copy == COPY_DEVICE_TO_HOST || site->copy == COPY_ARRAY_TO_HOST;
}

bool site_is_pageable(const struct site *site) {
    return site->source_memory == MEMORY_PAGEABLE || site->target_memory == MEMORY_PAGEABLE;
}

// Even an "asynchronous" copy returns only once it has filled pageable memory.
bool call_waits(const struct trace *trace, const struct span *call) {
    const struct span *work = work_of(trace, call);
    return call_is(trace, call, CALL_SYNCHRONISES | CALL_WAITS_FOR_COPY) ||
           (work && site_of(trace, work)->target_memory == MEMORY_PAGEABLE);
}

const struct span *work_after(const struct trace *trace, const struct span *span) {
    enum { MAX_CALLS = 256 };
    if (site_is_work(site_of(trace, span)))
        return span;

    const struct span *end = span + MIN(MAX_CALLS, trace->calls + arrlen(trace->calls) - span);
    for (const struct span *call = span; call < end; call++) {
        if (site_of(trace, call)->thread != site_of(trace, span)->thread)
            continue;
        if (site_of(trace, call)->traits & CALL_LOADS_CODE)
            return NULL;
        if (work_of(trace, call))
            return work_of(trace, call);
    }
    return NULL;
}
