#include "trace/load.h"

#include "base/status.h"
#include "base/text.h"
#include "trace/pairing.h"
#include "trace/spool.h"

enum { MAX_DEVICES = 256, MAX_GPUS = 16384 };

// A process's own numbering, mapped to the trace's.
struct source {
    uint32_t process;
    uint32_t *strings, *sites, *gpus;
    int64_t to_run_ns; // from its clock to the run's
};

struct loading {
    struct trace *trace;
    struct source *sources;
    struct pairing pairing;
    // The run's bounds on its machine's monotonic clock, and what turns that into Unix time.
    int64_t start_ns, end_ns, to_unix_ns;
    bool ended;
};

static void keep_note(struct trace *trace, const struct chunk *chunk, const char *key,
                      const char **text) {
    if (!*text)
        *text = trace_keep(trace, chunk_note(chunk, key));
}

static void read_run(struct loading *loading, const struct chunk *chunk) {
    struct trace *trace = loading->trace;
    keep_note(trace, chunk, "program", &trace->program);
    keep_note(trace, chunk, "driver", &trace->driver);
    trace->windowed |= chunk_number(chunk, "windowed", 0) != 0;
    loading->start_ns = chunk_number(chunk, "start_ns", loading->start_ns);
    loading->end_ns = chunk_number(chunk, "end_ns", loading->end_ns);
    loading->to_unix_ns = chunk_number(chunk, "to_unix_ns", loading->to_unix_ns);
}

static void read_process(struct loading *loading, struct source *source,
                         const struct chunk *chunk) {
    struct trace *trace = loading->trace;
    // A launcher may have started it on another machine. On the same one, the clock is shared.
    int64_t apart_ns = chunk_number(chunk, "to_unix_ns", loading->to_unix_ns) - loading->to_unix_ns;
    if (apart_ns > SECOND_NS || apart_ns < -SECOND_NS)
        source->to_run_ns = apart_ns;
    struct process *process = &trace->processes[source->process];
    const char *name = chunk_note(chunk, "name"), *thread = chunk_note(chunk, "thread_name");
    process->name = name ? trace_keep(trace, name) : process->name;
    process->pid = chunk_number(chunk, "pid", process->pid);
    process->rank = chunk_number(chunk, "rank", process->rank);
    process->dropped += chunk_number(chunk, "dropped", 0);
    process->used_cuda |= chunk_number(chunk, "cuda", 0) != 0;
    keep_note(trace, chunk, "problem", &process->problem);
    keep_note(trace, chunk, "toolkit", &trace->toolkit);
    if (thread) {
        uint32_t id = (uint32_t)chunk_number(chunk, "thread", 0);
        uint32_t index = trace_add_thread(trace, source->process, id);
        trace->threads[index].name = trace_keep(trace, thread);
    }
}

static uint32_t *gpu_of_device(struct source *source, uint64_t device) {
    if (device >= MAX_DEVICES)
        return NULL;
    while (arrlenu(source->gpus) <= device)
        arrput(source->gpus, NO_INDEX);
    return &source->gpus[device];
}

static bool read_device(struct trace *trace, struct source *source, const struct chunk *chunk) {
    uint32_t *gpu = gpu_of_device(source, (uint64_t)chunk_number(chunk, "device", -1));
    const char *uuid = chunk_note(chunk, "uuid");
    if (!gpu || !uuid || arrlen(trace->gpus) >= MAX_GPUS)
        return false;
    *gpu = trace_add_gpu(trace, uuid, chunk_note(chunk, "name"),
                         (int)chunk_number(chunk, "sm_count", 0));
    return true;
}

static void read_strings(struct trace *trace, struct source *source, const struct chunk *chunk) {
    const char *text = chunk->data, *end = text + chunk->bytes;
    for (; text < end; text += strlen(text) + 1)
        arrput(source->strings, trace_intern(trace, text));
}

static bool read_sites(struct trace *trace, struct source *source, const struct chunk *chunk) {
    for (size_t at = 0; at < chunk->bytes; at += SITE_FILE_BYTES) {
        struct site site = {.process = source->process, .gpu = NO_INDEX};
        memcpy(&site, (const char *)chunk->data + at, SITE_FILE_BYTES);
        if (site.kind >= SITE_KIND_COUNT || MAX(site.name, site.domain) >= arrlenu(source->strings))
            return false;
        site.name = source->strings[site.name];
        site.domain = source->strings[site.domain];
        if (site_is_work(&site)) {
            uint32_t *gpu = gpu_of_device(source, site.device);
            if (!gpu)
                return false;
            if (*gpu == NO_INDEX) {
                AUTO_FREE char *uuid = xasprintf("device %u", site.device);
                *gpu = trace_add_gpu(trace, uuid, NULL, 0);
            }
            site.gpu = *gpu;
        }
        arrput(source->sites, trace_add_site(trace, site));
    }
    return true;
}

static bool read_spans(struct loading *loading, const struct source *source,
                       const struct chunk *chunk) {
    struct trace *trace = loading->trace;
    struct process *process = &trace->processes[source->process];
    // The GPU's clock is only fitted to the host's, hence the margin.
    int64_t first_ns = loading->start_ns - SECOND_NS;
    int64_t last_ns = loading->end_ns ? loading->end_ns + SECOND_NS : INT64_MAX;
    for (size_t i = 0; i < chunk->bytes / sizeof(struct span); i++) {
        struct span span = ((const struct span *)chunk->data)[i];
        if (span.site >= arrlenu(source->sites))
            return false;
        span.site = source->sites[span.site];
        if (!span.start_ns || !span.end_ns) {
            process->unfinished++;
        } else if (span.start_ns + source->to_run_ns < first_ns ||
                   span.end_ns + source->to_run_ns > last_ns) {
            process->misdated++;
        } else {
            span.start_ns += source->to_run_ns + loading->to_unix_ns;
            span.end_ns += source->to_run_ns + loading->to_unix_ns;
            if (site_of(trace, &span)->kind >= SITE_PUSH)
                pairing_add(&loading->pairing, trace, span);
            else
                trace_add_span(trace, span);
        }
    }
    return true;
}

static bool read_chunk(const struct chunk *chunk, void *argument) {
    struct loading *loading = argument;
    struct trace *trace = loading->trace;
    if (chunk->source == 0) {
        if (chunk->type == CHUNK_RUN)
            read_run(loading, chunk);
        loading->ended = chunk->type == CHUNK_END;
        return true;
    }
    if (chunk->source == arrlenu(loading->sources) + 1) {
        struct source source = {trace_add_process(trace, -1)};
        arrput(source.strings, 0);
        arrput(loading->sources, source);
    }
    if (chunk->source > arrlenu(loading->sources))
        return false;
    struct source *source = &loading->sources[chunk->source - 1];
    trace->processes[source->process].ended = chunk->type == CHUNK_END;
    switch (chunk->type) {
    case CHUNK_PROCESS:
        read_process(loading, source, chunk);
        return true;
    case CHUNK_DEVICE:
        return read_device(trace, source, chunk);
    case CHUNK_STRINGS:
        read_strings(trace, source, chunk);
        return true;
    case CHUNK_SITES:
        return read_sites(trace, source, chunk);
    case CHUNK_SPANS:
        return read_spans(loading, source, chunk);
    default: // a later version may add chunks that are safe to pass over
        return true;
    }
}

static void finish_loading(struct loading *loading) {
    // A window is as long as what it holds.
    if (loading->start_ns && !loading->trace->windowed)
        trace_add_run(loading->trace, loading->start_ns + loading->to_unix_ns,
                      MAX(loading->start_ns, loading->end_ns) + loading->to_unix_ns);
    pairing_finish(&loading->pairing, loading->trace);
    FOR_EACH (source, loading->sources) {
        arrfree(source->strings);
        arrfree(source->sites);
        arrfree(source->gpus);
    }
    arrfree(loading->sources);
}

static void add_damage(struct trace *trace, char *sentence) {
    arrput(trace->damage, trace_keep(trace, sentence));
    free(sentence);
}

int trace_load_file(struct trace *trace, FILE *in, const char *name) {
    struct loading loading = {trace};
    int64_t unread_bytes = 0;
    TRY(chunks_read(in, name, read_chunk, &loading, &unread_bytes));
    finish_loading(&loading);
    if (unread_bytes)
        add_damage(trace, xasprintf("%s is cut or damaged: its last %s could not be read", name,
                                    format_bytes((double)unread_bytes).text));
    else if (!loading.ended)
        add_damage(trace, xasprintf("%s is cut short: its end is missing", name));
    return STATUS_OK;
}

int trace_load_spool(struct trace *trace, const char *folder) {
    struct loading loading = {trace};
    TRY(spool_read(folder, read_chunk, &loading));
    finish_loading(&loading);
    if (!loading.end_ns)
        add_damage(
            trace,
            xasprintf("gpulap did not see the end of this run, so it was read from %s", folder));
    return STATUS_OK;
}
