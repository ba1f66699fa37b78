#include "trace/sqlite_import.h"

#include "base/status.h"
#include "trace/sqlite_schema.h"

enum { MAX_GPUS = 16384, ANY_MACHINE = 0xffff };

static int64_t within_process(int64_t global_id, int64_t number) {
    return (global_id & ~(int64_t)ID_MASK) | (number & ID_MASK);
}

static uint32_t look_up(struct id_entry **map, int64_t key) {
    ptrdiff_t at = hmgeti(*map, key);
    return at < 0 ? NO_INDEX : (*map)[at].value;
}

int import_string(struct import *import, struct stored_row *row, int column, uint32_t *string) {
    int64_t id = stored_number(row, column, INT64_MIN);
    *string = id == INT64_MIN ? 0 : look_up(&import->strings, id);
    if (*string != NO_INDEX)
        return STATUS_OK;
    return fail(STATUS_INPUT, "its name, number %lld, is not in StringIds", (long long)id);
}

uint32_t import_process(struct import *import, int64_t global_id) {
    int64_t key = within_process(global_id, 0);
    if (import->processes && key == import->last_global_pid)
        return import->last_process;
    uint32_t process = look_up(&import->processes, key);
    if (process == NO_INDEX) {
        int64_t pid = global_id >> ID_BITS & ID_MASK;
        process = trace_add_process(import->trace, pid == ID_MASK ? -1 : pid);
        import->trace->processes[process].ended = true;
        hmput(import->processes, key, process);
    }
    import->last_global_pid = key;
    return import->last_process = process;
}

static uint32_t add_gpu(struct import *import, int64_t id, const char *uuid, const char *name,
                        int64_t sm_count) {
    if (arrlen(import->trace->gpus) >= MAX_GPUS)
        return NO_INDEX;
    AUTO_FREE char *numbered = xasprintf("device %lld", (long long)id);
    int count = sm_count > 0 && sm_count <= UINT16_MAX ? (int)sm_count : 0;
    uint32_t gpu = trace_add_gpu(import->trace, uuid ? uuid : numbered, name, count);
    hmput(import->gpus, id, gpu);
    return gpu;
}

uint32_t import_gpu(struct import *import, int64_t global_id, uint32_t device) {
    int64_t anywhere = global_pid(ANY_MACHINE, global_id >> ID_BITS);
    uint32_t id = look_up(&import->devices, within_process(global_id, device));
    if (id == NO_INDEX)
        id = look_up(&import->devices, within_process(anywhere, device));
    if (id == NO_INDEX)
        id = device;
    uint32_t gpu = look_up(&import->gpus, id);
    return gpu == NO_INDEX ? add_gpu(import, id, NULL, NULL, 0) : gpu;
}

uint32_t import_domain(struct import *import, int64_t global_id, int64_t domain) {
    uint32_t name = domain ? look_up(&import->domains, within_process(global_id, domain)) : 0;
    return name == NO_INDEX ? 0 : name;
}

void import_damage(struct import *import, char *sentence) {
    arrput(import->trace->damage, trace_keep(import->trace, sentence));
    free(sentence);
}

static int read_string(struct stored_row *row, void *argument) {
    struct import *import = argument;
    const char *text = stored_text(row, 1);
    hmput(import->strings, stored_number(row, 0, 0), trace_intern(import->trace, text ? text : ""));
    return STATUS_OK;
}

static int read_epoch(struct stored_row *row, void *argument) {
    ((struct import *)argument)->epoch_ns = stored_number(row, 0, 0);
    return STATUS_OK;
}

static int read_duration(struct stored_row *row, void *argument) {
    struct import *import = argument;
    int64_t start_ns = stored_number(row, 1, 0), end_ns = start_ns + stored_number(row, 0, 0);
    if (end_ns > start_ns && import_time_is_possible(import, start_ns) &&
        import_time_is_possible(import, end_ns)) {
        trace_add_run(import->trace, import->epoch_ns + start_ns, import->epoch_ns + end_ns);
        import->has_bounds = true;
    }
    return STATUS_OK;
}

static int read_run(struct stored_row *row, void *argument) {
    struct import *import = argument;
    struct trace *trace = import->trace;
    const char **texts[] = {&trace->program, &trace->driver, &trace->toolkit};
    for (int i = 0; i < (int)COUNT_OF(texts); i++)
        if (!*texts[i])
            *texts[i] = trace_keep(trace, stored_text(row, i));
    trace->windowed |= stored_number(row, 3, 0) != 0;
    trace->sparse |= stored_number(row, 4, 0) != 0;
    import->has_bounds = true;
    return STATUS_OK;
}

static int read_damage(struct stored_row *row, void *argument) {
    const char *sentence = stored_text(row, 0);
    if (sentence)
        import_damage(argument, xstrdup(sentence));
    return STATUS_OK;
}

static struct process *process_of_row(struct import *import, struct stored_row *row) {
    uint32_t process = import_process(import, stored_number(row, 0, -1));
    return &import->trace->processes[process];
}

static int read_recording(struct stored_row *row, void *argument) {
    struct import *import = argument;
    struct process *process = process_of_row(import, row);
    process->rank = stored_number(row, 1, -1);
    process->problem = trace_keep(import->trace, stored_text(row, 2));
    process->used_cuda = stored_number(row, 3, 0);
    process->ended = stored_number(row, 4, 1);
    process->dropped = stored_number(row, 5, 0);
    process->unfinished = stored_number(row, 6, 0);
    process->misdated = stored_number(row, 7, 0);
    int64_t last_ns = stored_number(row, 8, 0);
    if (import_time_is_possible(import, last_ns))
        process->last_ns = import->epoch_ns + last_ns;
    return STATUS_OK;
}

static int read_gpu(struct stored_row *row, void *argument) {
    add_gpu(argument, stored_number(row, 0, 0), stored_text(row, 1), stored_text(row, 2),
            stored_number(row, 3, 0));
    return STATUS_OK;
}

static int read_device(struct stored_row *row, void *argument) {
    struct import *import = argument;
    int64_t process = stored_number(row, 3, global_pid(ANY_MACHINE, stored_number(row, 2, -1)));
    hmput(import->devices, within_process(process, stored_number(row, 1, -1)),
          (uint32_t)stored_number(row, 0, NO_INDEX));
    return STATUS_OK;
}

static int read_domain(struct stored_row *row, void *argument) {
    struct import *import = argument;
    if (stored_number(row, 0, 0) != NVTX_DOMAIN_CREATE)
        return STATUS_OK;
    uint32_t name;
    TRY(import_text(import, row, 3, &name));
    hmput(import->domains, within_process(stored_number(row, 1, -1), stored_number(row, 2, 0)),
          name);
    return STATUS_OK;
}

int import_text(struct import *import, struct stored_row *row, int column, uint32_t *string) {
    const char *text = stored_text(row, column);
    if (!text)
        return import_string(import, row, column + 1, string);
    *string = trace_intern(import->trace, text);
    return STATUS_OK;
}

// These two tables list all that ran on the machine, so they only name what the trace holds.
static uint32_t known_process(struct import *import, int64_t global_id) {
    return look_up(&import->processes, within_process(global_id, 0));
}

static int read_process_name(struct stored_row *row, void *argument) {
    struct import *import = argument;
    uint32_t process = known_process(import, stored_number(row, 0, -1));
    const char *name = stored_text(row, 1);
    if (process != NO_INDEX && name)
        import->trace->processes[process].name = trace_keep(import->trace, name);
    return STATUS_OK;
}

static int read_thread_name(struct stored_row *row, void *argument) {
    struct import *import = argument;
    int64_t global_tid = stored_number(row, 0, -1);
    uint32_t process = known_process(import, global_tid), name;
    if (process == NO_INDEX || import_string(import, row, 1, &name) || !name)
        return STATUS_OK;
    uint32_t thread = trace_add_thread(import->trace, process, global_tid & ID_MASK);
    import->trace->threads[thread].name = trace_string(import->trace, name);
    return STATUS_OK;
}

int import_descriptions(struct import *import) {
    static const struct {
        const char *table, *columns;
        row_reader *read;
    } tables[] = {
        {"StringIds", "!id !value", read_string},
        {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs", read_epoch},
        {"ANALYSIS_DETAILS", "duration windowStart", read_duration},
        {"GPULAP_RUN", "program driver toolkit windowed sparse", read_run},
        {"GPULAP_DAMAGE", "message", read_damage},
        {"GPULAP_PROCESSES",
         "globalPid rank problem usedCuda ended dropped unfinished misdated lastEnd",
         read_recording},
        {"TARGET_INFO_GPU", "id uuid name smCount", read_gpu},
        {"TARGET_INFO_CUDA_DEVICE", "gpuId cudaId pid globalPid", read_device},
        {"NVTX_EVENTS", "eventType globalTid domainId text textId", read_domain},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(scanner_read(&import->scanner, tables[i].table, tables[i].columns, tables[i].read,
                         import));
    return STATUS_OK;
}

int import_names(struct import *import) {
    TRY(scanner_read(&import->scanner, "PROCESSES", "globalPid name", read_process_name, import));
    return scanner_read(&import->scanner, "ThreadNames", "globalTid nameId", read_thread_name,
                        import);
}
