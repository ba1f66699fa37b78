#include "export/sqlite.h"

#include "base/names.h"
#include "base/status.h"
#include "export/sqlite_tables.h"
#include "trace/sqlite_schema.h"
#include "trace/stacks.h"

struct number_entry {
    int64_t key;
    int64_t value;
};

struct sqlite_writer {
    struct database database;
    const struct trace *trace;
    int64_t *global_pids; // by process
    int64_t string_count;
    // What has been written so far.
    struct number_entry *short_names; // from a kernel's label to the string of its short name
    struct number_entry *domains;     // from domain_key() to the domain's id
    struct number_entry *devices, *copy_kinds; // only the keys matter
};

// Adds the key and its value, unless the key is there already.
static bool is_new(struct number_entry **map, int64_t key, int64_t value) {
    if (hmgeti(*map, key) >= 0)
        return false;
    hmput(*map, key, value);
    return true;
}

static struct cell unless_zero(int64_t value) {
    return value ? integer_cell(value) : null_cell();
}

static int64_t add_string(struct sqlite_writer *writer, const char *text) {
    INSERT(&writer->database, STORED_STRINGS, integer_cell(writer->string_count), text_cell(text));
    return writer->string_count++;
}

static void write_run(struct sqlite_writer *writer) {
    const struct trace *trace = writer->trace;
    struct database *database = &writer->database;
    INSERT(database, STORED_EXPORT, text_cell("EXPORT_PRODUCT_NAME"), text_cell("gpulap"));
    INSERT(database, STORED_EXPORT, text_cell("EXPORT_PRODUCT_VERSION"), text_cell(GPULAP_VERSION));

    INSERT(database, STORED_START_TIME, integer_cell(trace->start_unix_ns));
    INSERT(database, STORED_BOUNDS, integer_cell(trace->end_ns - trace->start_ns),
           integer_cell(trace->start_unix_ns + trace->start_ns),
           integer_cell(trace->start_unix_ns + trace->end_ns), integer_cell(trace->start_ns));
    INSERT(database, STORED_RUN, text_cell(trace->program), text_cell(trace->driver),
           text_cell(trace->toolkit), integer_cell(trace->windowed), integer_cell(trace->sparse),
           integer_cell(trace->clipped), integer_cell(trace->imported));

    FOR_EACH (sentence, trace->damage)
        INSERT(database, STORED_DAMAGE, text_cell(*sentence));
    FOR_EACH (gpu, trace->gpus)
        INSERT(database, STORED_GPUS, integer_cell(gpu - trace->gpus), text_cell(gpu->uuid),
               text_cell(gpu->name), unless_zero(gpu->sm_count));

    for (uint32_t number = 0; number < trace_string_count(trace); number++)
        add_string(writer, trace_string(trace, number));
    for (int kind = MEMORY_UNKNOWN; kind < MEMORY_KIND_COUNT; kind++)
        INSERT(database, STORED_MEMORY_KINDS, integer_cell(stored_memory_kind(kind)), null_cell(),
               text_cell(kind ? memory_kind_name(kind) : "Unknown"));
}

static void write_processes(struct sqlite_writer *writer) {
    const struct trace *trace = writer->trace;
    // Processes of one pid must have run on different machines, as far as the schema can say.
    struct number_entry *machines = NULL;
    FOR_EACH (process, trace->processes) {
        int64_t pid = process->pid & ID_MASK, machine = hmget(machines, pid) + 1;
        hmput(machines, pid, machine);
        arrput(writer->global_pids, global_pid((uint64_t)machine, pid));

        struct cell id = integer_cell(arrlast(writer->global_pids));
        INSERT(&writer->database, STORED_PROCESS_NAMES, id, known_cell(process->pid),
               text_cell(process->name));
        INSERT(&writer->database, STORED_PROCESSES, id, known_cell(process->rank),
               text_cell(process->problem), integer_cell(process->used_cuda),
               integer_cell(process->ended), integer_cell(process->dropped),
               integer_cell(process->unfinished), integer_cell(process->misdated),
               integer_cell(process->last_ns), text_cell(process->device_launcher));
    }
    hmfree(machines);

    FOR_EACH (thread, trace->threads) {
        if (!thread->name)
            continue;
        int64_t name = add_string(writer, thread->name);
        INSERT(&writer->database, STORED_THREAD_NAMES, integer_cell(name),
               integer_cell(writer->global_pids[thread->process] | (thread->id & ID_MASK)));
    }
}

static struct cell global_tid(const struct sqlite_writer *writer, const struct site *site) {
    return integer_cell(writer->global_pids[site->process] | (site->thread_id & ID_MASK));
}

static int64_t domain_key(const struct site *site) {
    return (int64_t)site->process << 32 | site->domain;
}

// Writes what a site's rows refer to.
static void describe_site(struct sqlite_writer *writer, const struct site *site) {
    const struct trace *trace = writer->trace;
    struct database *database = &writer->database;
    const char *label = trace_string(trace, site->label);
    int64_t process = writer->global_pids[site->process], domain = hmlen(writer->domains) + 1;

    if (site_is_work(site) && is_new(&writer->devices, process | (site->device & ID_MASK), 0))
        INSERT(database, STORED_DEVICES, integer_cell(site->gpu), integer_cell(site->device),
               known_cell(trace->processes[site->process].pid), integer_cell(process));

    if (site->kind == SITE_KERNEL &&
        is_new(&writer->short_names, site->label, writer->string_count)) {
        AUTO_FREE char *name = name_alone(label);
        add_string(writer, name);
    }

    if (site->kind == SITE_COPY && is_new(&writer->copy_kinds, site->copy, 0))
        INSERT(database, STORED_COPY_KINDS, integer_cell(site->copy), null_cell(),
               text_cell(copy_kind_name(site->copy)));

    if (site_has(site, KIND_NVTX) && site->domain &&
        is_new(&writer->domains, domain_key(site), domain))
        INSERT(database, STORED_NVTX, integer_cell(0), null_cell(),
               integer_cell(NVTX_DOMAIN_CREATE), null_cell(),
               text_cell(trace_string(trace, site->domain)), global_tid(writer, site),
               integer_cell(domain));
}

static void write_frames(struct sqlite_writer *writer) {
    const struct frame *frames = writer->trace->frames;
    for (ptrdiff_t i = 1; i < arrlen(frames); i++)
        INSERT(&writer->database, STORED_FRAMES, integer_cell(i), unless_zero(frames[i].parent),
               integer_cell(frames[i].function), unless_zero(frames[i].file),
               unless_zero(frames[i].line), integer_cell(frames[i].kind));
}

static void write_memory(struct sqlite_writer *writer, const struct memory_history *history) {
    struct memory_level level = {0};
    FOR_EACH (change, history->changes) {
        level_add(&level, change);
        INSERT(&writer->database, STORED_MEMORY, integer_cell(change->time_ns),
               integer_cell(writer->global_pids[history->process]), integer_cell(history->device),
               text_cell(stored_change_kind(change->kind)), integer_cell(change->bytes),
               unless_zero(change->stack), integer_cell(level_used_bytes(&level)),
               integer_cell(level_reserved_bytes(&level)), integer_cell(change->in_view),
               integer_cell(change->counted), integer_cell(change->with_context));
    }
}

static struct cell frame_cell(const struct sqlite_writer *writer, const struct span *span) {
    return unless_zero(span_stack(writer->trace, span));
}

static void write_call(struct sqlite_writer *writer, const struct span *span) {
    static const int classes[SITE_KIND_COUNT] = {[SITE_RUNTIME_CALL] = CLASS_RUNTIME,
                                                 [SITE_DRIVER_CALL] = CLASS_DRIVER,
                                                 [SITE_OS_CALL] = CLASS_OS};
    const struct site *site = site_of(writer->trace, span);
    INSERT(&writer->database, site->kind == SITE_OS_CALL ? STORED_OS_CALLS : STORED_CALLS,
           integer_cell(span->start_ns), integer_cell(span->end_ns),
           integer_cell(classes[site->kind]), global_tid(writer, site),
           unless_zero(span->correlation), integer_cell(site->name), integer_cell(site->result),
           frame_cell(writer, span));
}

#define WORK_CELLS                                                                                 \
    integer_cell(span->start_ns), integer_cell(span->end_ns), integer_cell(site->device),          \
        integer_cell(site->context), integer_cell(site->green_context),                            \
        integer_cell(site->stream), unless_zero(span->correlation),                                \
        integer_cell(writer->global_pids[site->process]), unless_zero(site->graph),                \
        frame_cell(writer, span), integer_cell(site->basis)

static void write_work(struct sqlite_writer *writer, const struct span *span) {
    const struct site *site = site_of(writer->trace, span);
    struct cell bytes = integer_cell((int64_t)site->bytes);
    struct cell target = integer_cell(stored_memory_kind(site->target_memory));
    if (site->kind == SITE_KERNEL) {
        int64_t brief = hmget(writer->short_names, (int64_t)site->label);
        INSERT(&writer->database, STORED_KERNELS, WORK_CELLS, integer_cell(site->label),
               integer_cell(brief), integer_cell(site->name), integer_cell(site->registers),
               integer_cell(site->grid[0]), integer_cell(site->grid[1]),
               integer_cell(site->grid[2]), integer_cell(site->block[0]),
               integer_cell(site->block[1]), integer_cell(site->block[2]),
               integer_cell(site->static_shared_bytes), integer_cell(site->dynamic_shared_bytes));
    } else if (site->kind == SITE_COPY) {
        INSERT(&writer->database, STORED_COPIES, WORK_CELLS, bytes, integer_cell(site->copy),
               integer_cell(stored_memory_kind(site->source_memory)), target);
    } else if (site->kind == SITE_MEMSET) {
        INSERT(&writer->database, STORED_MEMSETS, WORK_CELLS, bytes, target);
    }
}

static void write_nvtx(struct sqlite_writer *writer, const struct span *span) {
    static const int types[SITE_KIND_COUNT] = {
        [SITE_MARK] = NVTX_MARK, [SITE_PUSH] = NVTX_PUSH_POP, [SITE_START] = NVTX_START_END};
    const struct site *site = site_of(writer->trace, span);
    int64_t domain = site->domain ? hmget(writer->domains, domain_key(site)) : 0;
    INSERT(&writer->database, STORED_NVTX, integer_cell(span->start_ns),
           site_has(site, KIND_INSTANT) ? null_cell() : integer_cell(span->end_ns),
           integer_cell(types[site->kind]), unless_zero(span->correlation),
           text_cell(trace_string(writer->trace, site->name)), global_tid(writer, site),
           integer_cell(domain));
}

static void write_sample(struct sqlite_writer *writer, const struct span *span) {
    INSERT(&writer->database, STORED_SAMPLES, integer_cell(span->start_ns),
           integer_cell(span->end_ns), global_tid(writer, site_of(writer->trace, span)),
           frame_cell(writer, span));
}

static void write_spans(struct sqlite_writer *writer, const struct span *spans,
                        void (*write)(struct sqlite_writer *, const struct span *)) {
    for (size_t i = 0; i < arrlenu(spans) && !writer->database.error; i++)
        write(writer, &spans[i]);
}

int export_sqlite(FILE *out, const struct trace *trace) {
    // SQLite opens files only by name.
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fileno(out));
    struct sqlite_writer writer = {.trace = trace};
    database_open(&writer.database, link);

    write_run(&writer);
    write_processes(&writer);
    write_frames(&writer);
    FOR_EACH (site, trace->sites)
        describe_site(&writer, site);

    write_spans(&writer, trace->calls, write_call);
    write_spans(&writer, trace->os_calls, write_call);
    write_spans(&writer, trace->work, write_work);
    write_spans(&writer, trace->ranges, write_nvtx);
    write_spans(&writer, trace->marks, write_nvtx);
    write_spans(&writer, trace->samples, write_sample);
    FOR_EACH (history, trace->memory)
        write_memory(&writer, history);

    struct number_entry *maps[] = {writer.short_names, writer.devices, writer.domains,
                                   writer.copy_kinds};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        hmfree(maps[i]);
    arrfree(writer.global_pids);
    return database_close(&writer.database);
}
