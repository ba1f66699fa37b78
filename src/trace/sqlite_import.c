#include "trace/sqlite_import.h"

#include "base/status.h"
#include "trace/sqlite_schema.h"
#include "trace/stacks.h"

enum { ANY_MACHINE = 0xffff };

// A key for something that a process numbers by itself: the number takes the place of the thread.
static int64_t within_process(int64_t global_id, int64_t number) {
    return (global_id & ~(int64_t)ID_MASK) | (number & ID_MASK);
}

static uint32_t look_up(struct id_entry **map, int64_t key) {
    ptrdiff_t at = hmgeti(*map, key);
    return at < 0 ? NO_INDEX : (*map)[at].value;
}

int import_string(struct sqlite_import *import, struct stored_row *row, int column,
                  uint32_t *string) {
    int64_t id = stored_number(row, column, INT64_MIN);
    *string = 0;
    if (id == INT64_MIN)
        return STATUS_OK;

    struct stored_string *stored = hmgetp_null(import->strings, id);
    if (!stored)
        return fail(STATUS_INPUT, "its name, number %lld, is not in StringIds", (long long)id);
    if (stored->number == NO_INDEX)
        stored->number = trace_intern(import->trace, stored->text);
    *string = stored->number;
    return STATUS_OK;
}

int import_text(struct sqlite_import *import, struct stored_row *row, int column,
                uint32_t *string) {
    const char *text = stored_text(row, column);
    if (!text)
        return import_string(import, row, column + 1, string);
    *string = trace_intern(import->trace, text);
    return STATUS_OK;
}

uint32_t import_frame(struct sqlite_import *import, struct stored_row *row, int column) {
    int64_t id = stored_number(row, column, 0);
    uint32_t frame = id ? look_up(&import->frames, id) : NO_FRAME;
    return frame == NO_INDEX ? NO_FRAME : frame;
}

uint32_t import_process(struct sqlite_import *import, int64_t global_id) {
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
    import->last_process = process;
    return process;
}

static uint32_t add_gpu(struct sqlite_import *import, int64_t id, const char *uuid,
                        const char *name, int64_t sm_count) {
    if (arrlen(import->trace->gpus) >= MAX_GPUS)
        return NO_INDEX;

    struct gpu gpu = {.uuid = uuid, .name = name};
    if (sm_count > 0 && sm_count <= UINT16_MAX)
        gpu.sm_count = (int)sm_count;
    uint32_t index = trace_add_gpu(import->trace, gpu, id);
    hmput(import->gpus, id, index);
    return index;
}

// Each process numbers its devices in its own way. A file may map them to its GPUs by global pid,
// or by pid alone, or not at all, and then the two numbers are taken to be the same.
uint32_t import_gpu(struct sqlite_import *import, int64_t global_id, uint32_t device) {
    int64_t anywhere = global_pid(ANY_MACHINE, global_id >> ID_BITS);
    uint32_t id = look_up(&import->devices, within_process(global_id, device));
    if (id == NO_INDEX)
        id = look_up(&import->devices, within_process(anywhere, device));
    if (id == NO_INDEX)
        id = device;

    uint32_t gpu = look_up(&import->gpus, id);
    if (gpu == NO_INDEX)
        gpu = add_gpu(import, id, NULL, NULL, 0);
    return gpu;
}

uint32_t import_domain(struct sqlite_import *import, int64_t global_id, int64_t domain) {
    uint32_t name = domain ? look_up(&import->domains, within_process(global_id, domain)) : 0;
    return name == NO_INDEX ? 0 : name;
}

// Each reader of rows comes after the list of columns that it needs, which its enum numbers.

#define STRING_COLUMNS "!id !value"

static int read_string(struct stored_row *row, void *argument) {
    enum { ID, VALUE };
    struct sqlite_import *import = argument;
    const char *text = stored_text(row, VALUE);
    struct stored_string stored = {
        .key = stored_number(row, ID, 0),
        .text = text ? stbds_stralloc(&import->texts, (char *)text) : "",
        .number = NO_INDEX,
    };
    hmputs(import->strings, stored);
    return STATUS_OK;
}

#define FRAME_COLUMNS "!id parent functionId fileId line kind"

static int read_frame(struct stored_row *row, void *argument) {
    enum { ID, PARENT, FUNCTION, FILE_NAME, LINE, KIND };
    struct sqlite_import *import = argument;
    struct frame frame = {
        .parent = import_frame(import, row, PARENT),
        .line = (uint32_t)stored_number(row, LINE, 0),
        .kind = (uint32_t)stored_number(row, KIND, FRAME_LIBRARY),
    };
    TRY(import_string(import, row, FUNCTION, &frame.function));
    TRY(import_string(import, row, FILE_NAME, &frame.file));

    uint32_t number = trace_add_frame(import->trace, frame);
    if (number == NO_INDEX)
        return fail(STATUS_INPUT, "its stack has more than %d frames", MAX_STACK_DEPTH);
    hmput(import->frames, stored_number(row, ID, 0), number);
    return STATUS_OK;
}

static int read_epoch(struct stored_row *row, void *argument) {
    struct sqlite_import *import = argument;
    import->epoch_ns = stored_number(row, 0, 0);
    return STATUS_OK;
}

#define DURATION_COLUMNS "duration windowStart"

static int read_duration(struct stored_row *row, void *argument) {
    enum { DURATION, WINDOW_START };
    struct sqlite_import *import = argument;
    int64_t start_ns = stored_number(row, WINDOW_START, 0);
    int64_t end_ns = start_ns + stored_number(row, DURATION, 0);
    if (end_ns > 0 && end_ns >= start_ns && import_time_is_possible(import, start_ns) &&
        import_time_is_possible(import, end_ns)) {
        trace_add_run(import->trace, import->epoch_ns + start_ns, import->epoch_ns + end_ns);
        import->has_bounds = true;
    }
    return STATUS_OK;
}

#define RUN_COLUMNS "program driver toolkit windowed sparse clipped imported"

static int read_run(struct stored_row *row, void *argument) {
    enum { PROGRAM, DRIVER, TOOLKIT, WINDOWED, SPARSE, CLIPPED, IMPORTED };
    struct sqlite_import *import = argument;
    struct trace *trace = import->trace;
    const char **texts[] = {
        [PROGRAM] = &trace->program, [DRIVER] = &trace->driver, [TOOLKIT] = &trace->toolkit};
    for (int column = 0; column < (int)COUNT_OF(texts); column++)
        if (!*texts[column])
            *texts[column] = trace_keep(trace, stored_text(row, column));

    if (stored_number(row, WINDOWED, 0))
        trace->windowed = true;
    if (stored_number(row, SPARSE, 0))
        trace->sparse = true;
    if (stored_number(row, CLIPPED, 0) && import_time_is_possible(import, 0)) {
        if (!trace->clipped || import->epoch_ns < trace->start_unix_ns)
            trace->start_unix_ns = import->epoch_ns;
        trace->clipped = true;
    }

    import->recorded_by_gpulap = !stored_number(row, IMPORTED, true);
    import->has_bounds = true;
    return STATUS_OK;
}

static int read_damage(struct stored_row *row, void *argument) {
    struct sqlite_import *import = argument;
    const char *sentence = stored_text(row, 0);
    if (sentence)
        trace_add_damage(import->trace, "%s", sentence);
    return STATUS_OK;
}

#define PROCESS_COLUMNS                                                                            \
    "globalPid rank problem usedCuda ended dropped unfinished misdated lastEnd deviceLauncher"

static int read_process(struct stored_row *row, void *argument) {
    enum {
        GLOBAL_PID,
        RANK,
        PROBLEM,
        USED_CUDA,
        ENDED,
        DROPPED,
        UNFINISHED,
        MISDATED,
        LAST_END,
        LAUNCHER
    };
    struct sqlite_import *import = argument;
    uint32_t index = import_process(import, stored_number(row, GLOBAL_PID, -1));

    struct process *process = &import->trace->processes[index];
    process->rank = stored_number(row, RANK, -1);
    process->problem = trace_keep(import->trace, stored_text(row, PROBLEM));
    process->used_cuda = stored_number(row, USED_CUDA, false);
    process->ended = stored_number(row, ENDED, true);
    process->dropped = stored_number(row, DROPPED, 0);
    process->unfinished = stored_number(row, UNFINISHED, 0);
    process->misdated = stored_number(row, MISDATED, 0);
    process->device_launcher = trace_keep(import->trace, stored_text(row, LAUNCHER));

    int64_t last_ns = stored_number(row, LAST_END, 0);
    if (import_time_is_possible(import, last_ns))
        process->last_ns = import->epoch_ns + last_ns;
    return STATUS_OK;
}

#define GPU_COLUMNS "id uuid name smCount"

static int read_gpu(struct stored_row *row, void *argument) {
    enum { ID, UUID, NAME, SM_COUNT };
    add_gpu(argument, stored_number(row, ID, 0), stored_text(row, UUID), stored_text(row, NAME),
            stored_number(row, SM_COUNT, 0));
    return STATUS_OK;
}

#define DEVICE_COLUMNS "gpuId cudaId pid globalPid"

static int read_device(struct stored_row *row, void *argument) {
    enum { GPU_ID, CUDA_ID, PID, GLOBAL_PID };
    struct sqlite_import *import = argument;
    int64_t anywhere = global_pid(ANY_MACHINE, stored_number(row, PID, -1));
    int64_t process = stored_number(row, GLOBAL_PID, anywhere);
    hmput(import->devices, within_process(process, stored_number(row, CUDA_ID, -1)),
          (uint32_t)stored_number(row, GPU_ID, NO_INDEX));
    return STATUS_OK;
}

#define DOMAIN_COLUMNS "eventType globalTid domainId text textId"

static int read_domain(struct stored_row *row, void *argument) {
    enum { EVENT_TYPE, GLOBAL_TID, DOMAIN_ID, TEXT };
    struct sqlite_import *import = argument;
    if (stored_number(row, EVENT_TYPE, 0) != NVTX_DOMAIN_CREATE)
        return STATUS_OK;

    uint32_t name;
    TRY(import_text(import, row, TEXT, &name));
    int64_t key =
        within_process(stored_number(row, GLOBAL_TID, -1), stored_number(row, DOMAIN_ID, 0));
    hmput(import->domains, key, name);
    return STATUS_OK;
}

// The tables of names list all that ran on the machine, so they only name what the trace holds.
static uint32_t known_process(struct sqlite_import *import, int64_t global_id) {
    return look_up(&import->processes, within_process(global_id, 0));
}

static int read_process_name(struct stored_row *row, void *argument) {
    struct sqlite_import *import = argument;
    uint32_t process = known_process(import, stored_number(row, 0, -1));
    const char *name = stored_text(row, 1);
    if (process != NO_INDEX && name)
        import->trace->processes[process].name = trace_keep(import->trace, name);
    return STATUS_OK;
}

static int read_thread_name(struct stored_row *row, void *argument) {
    struct sqlite_import *import = argument;
    int64_t global_tid = stored_number(row, 0, -1);
    uint32_t process = known_process(import, global_tid), name;
    if (process == NO_INDEX || import_string(import, row, 1, &name) || !name)
        return STATUS_OK;

    uint32_t thread = trace_add_thread(import->trace, process, global_tid & ID_MASK);
    import->trace->threads[thread].name = trace_string(import->trace, name);
    return STATUS_OK;
}

int import_descriptions(struct sqlite_import *import) {
    static const struct {
        const char *table, *columns;
        stored_row_reader *read;
    } tables[] = {
        {"StringIds", STRING_COLUMNS, read_string},
        {"GPULAP_FRAMES", FRAME_COLUMNS, read_frame},
        {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs", read_epoch},
        {"ANALYSIS_DETAILS", DURATION_COLUMNS, read_duration},
        {"GPULAP_RUN", RUN_COLUMNS, read_run},
        {"GPULAP_DAMAGE", "message", read_damage},
        {"GPULAP_PROCESSES", PROCESS_COLUMNS, read_process},
        {"TARGET_INFO_GPU", GPU_COLUMNS, read_gpu},
        {"TARGET_INFO_CUDA_DEVICE", DEVICE_COLUMNS, read_device},
        {"NVTX_EVENTS", DOMAIN_COLUMNS, read_domain},
    };

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(scanner_read(&import->scanner, tables[i].table, tables[i].columns, tables[i].read,
                         import));
    return STATUS_OK;
}

int import_names(struct sqlite_import *import) {
    TRY(scanner_read(&import->scanner, "PROCESSES", "globalPid name", read_process_name, import));
    return scanner_read(&import->scanner, "ThreadNames", "globalTid nameId", read_thread_name,
                        import);
}
