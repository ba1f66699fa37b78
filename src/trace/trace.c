#include "trace/trace.h"

#include "base/names.h"
#include "base/text.h"
#include "trace/calls.h"

// A span longer than a year has a wrong timestamp.
static const int64_t longest_span_ns = SECOND_NS * 3600 * 24 * 366;

void trace_clear(struct trace *trace) {
    arrfree(trace->processes);
    arrfree(trace->threads);
    arrfree(trace->gpus);
    arrfree(trace->sites);
    struct span **lists[] = SPAN_LISTS(trace);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        arrfree(*lists[i]);
    arrfree(trace->call_of_work);
    arrfree(trace->work_of_call);
    arrfree(trace->damage);
    shfree(trace->strings);
    hmfree(trace->thread_index);
}

uint32_t trace_intern(struct trace *trace, const char *text) {
    if (!trace->strings) {
        sh_new_arena(trace->strings);
        shput(trace->strings, "", 0);
    }
    ptrdiff_t number = shgeti(trace->strings, text);
    if (number >= 0)
        return (uint32_t)number;
    AUTO_FREE char *valid = text_escape(text, ESCAPE_INVALID);
    return (uint32_t)shputi(trace->strings, valid, 0);
}

const char *trace_keep(struct trace *trace, const char *text) {
    return text ? trace_string(trace, trace_intern(trace, text)) : NULL;
}

uint32_t trace_add_process(struct trace *trace, int64_t pid) {
    struct process process = {pid, -1, trace_keep(trace, ""), .last_ns = INT64_MIN};
    arrput(trace->processes, process);
    return (uint32_t)arrlen(trace->processes) - 1;
}

uint32_t trace_add_thread(struct trace *trace, uint32_t process, uint32_t id) {
    uint64_t key = (uint64_t)process << 32 | id;
    if (hmgeti(trace->thread_index, key) < 0) {
        hmput(trace->thread_index, key, (uint32_t)arrlen(trace->threads));
        arrput(trace->threads, ((struct thread){process, id}));
    }
    return hmget(trace->thread_index, key);
}

uint32_t trace_add_gpu(struct trace *trace, const char *uuid, const char *name, int sm_count) {
    struct gpu gpu = {trace_keep(trace, uuid), trace_keep(trace, name), sm_count};
    FOR_EACH (known, trace->gpus)
        if (known->uuid == gpu.uuid)
            return (uint32_t)(known - trace->gpus);
    arrput(trace->gpus, gpu);
    return (uint32_t)arrlen(trace->gpus) - 1;
}

const char *memory_kind_name(enum memory_kind kind) {
    static const char *const names[] = {NULL,    "Pageable", "Pinned",        "Device",
                                        "Array", "Managed",  "Device Static", "Managed Static"};
    return kind < COUNT_OF(names) ? names[kind] : NULL;
}

static char *copy_label(enum copy_kind kind) {
    static const char *const names[] = {"Unknown",
                                        "Host-to-Device",
                                        "Device-to-Host",
                                        "Host-to-Array",
                                        "Array-to-Host",
                                        "Array-to-Array",
                                        "Array-to-Device",
                                        "Device-to-Array",
                                        "Device-to-Device",
                                        "Host-to-Host",
                                        "Peer-to-Peer",
                                        "Unified Host-to-Device",
                                        "Unified Device-to-Host",
                                        "Unified Device-to-Device"};
    return xasprintf("[CUDA memcpy %s]", names[kind < COUNT_OF(names) ? kind : COPY_UNKNOWN]);
}

// The runtime's names end in the release that added them, _v3020; the driver's _v2 is part of one.
static char *call_label(const char *name) {
    const char *last = strrchr(name, '_');
    bool release = last && last[1] == 'v' && strspn(last + 2, "0123456789") >= 4;
    return release ? xstrndup(name, (size_t)(last - name)) : xstrdup(name);
}

static char *make_label(const struct trace *trace, const struct site *site) {
    const char *name = trace_string(trace, site->name);
    switch (site->kind) {
    case SITE_RUNTIME_CALL:
    case SITE_DRIVER_CALL:
    case SITE_OS_CALL:
        return call_label(name);
    case SITE_KERNEL:
        return name_demangle(name);
    case SITE_COPY:
        return copy_label(site->copy);
    case SITE_MEMSET:
        return xstrdup("[CUDA memset]");
    default:
        return concat(trace_string(trace, site->domain), ":", name, NULL);
    }
}

uint32_t trace_add_site(struct trace *trace, struct site site) {
    AUTO_FREE char *label = make_label(trace, &site);
    site.label = trace_intern(trace, label);
    bool on_gpu = site_is_work(&site);
    site.thread = on_gpu ? NO_INDEX : trace_add_thread(trace, site.process, site.thread_id);
    site.traits = site.kind <= SITE_DRIVER_CALL ? call_traits(label) : 0;
    trace->processes[site.process].used_cuda |= on_gpu || site.kind <= SITE_DRIVER_CALL;
    arrput(trace->sites, site);
    return (uint32_t)arrlen(trace->sites) - 1;
}

static struct span **spans_of_kind(struct trace *trace, enum site_kind kind) {
    if (kind <= SITE_OS_CALL)
        return kind == SITE_OS_CALL ? &trace->os_calls : &trace->calls;
    if (kind <= SITE_MEMSET)
        return &trace->work;
    return kind == SITE_MARK ? &trace->marks : &trace->ranges;
}

void trace_add_span(struct trace *trace, struct span span) {
    const struct site *site = site_of(trace, &span);
    struct process *process = &trace->processes[site->process];
    if (span.end_ns < span.start_ns || (uint64_t)duration_ns(&span) > (uint64_t)longest_span_ns) {
        process->misdated++;
        return;
    }
    process->last_ns = MAX(process->last_ns, span.end_ns);
    struct span **spans = spans_of_kind(trace, site->kind);
    arrput(*spans, span);
}

void trace_add_run(struct trace *trace, int64_t start_ns, int64_t end_ns) {
    bool first = !trace->start_ns && !trace->end_ns;
    trace->start_ns = first ? start_ns : MIN(trace->start_ns, start_ns);
    trace->end_ns = first ? end_ns : MAX(trace->end_ns, end_ns);
}
