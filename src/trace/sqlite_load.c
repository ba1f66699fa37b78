#include "trace/sqlite_load.h"

#include "base/hash.h"
#include "base/status.h"
#include "trace/sqlite_import.h"
#include "trace/sqlite_schema.h"

// Every table of spans is asked for these columns first, and each table of GPU work for the next.
enum { START, END, CORRELATION, GLOBAL_ID, OWN };
enum { DEVICE = OWN, CONTEXT, GREEN_CONTEXT, STREAM, GRAPH, GRAPH_NODE, WORK_OWN };
#define CALL_COLUMNS "!start !end correlationId globalTid !nameId returnValue eventClass"
#define WORK_COLUMNS                                                                               \
    "!start !end correlationId globalPid deviceId contextId greenContextId streamId graphId "      \
    "graphNodeId "

// A label is made anew for each site, so a long name shared by many must count against the budget.
enum { NAME_BYTES_PER_BUDGET_BYTE = 64 };

static uint32_t small_number(struct stored_row *row, int column) {
    return (uint32_t)stored_number(row, column, 0);
}

static int find_site(struct import *import, int64_t global_id, struct site *site, uint32_t *index) {
    struct trace *trace = import->trace;
    site->process = import_process(import, global_id);
    int64_t key = (int64_t)XXH3_64bits(site, offsetof(struct site, thread));
    ptrdiff_t at = hmgeti(import->sites, key);
    if (at >= 0) {
        *index = import->sites[at].value;
        if (memcmp(&trace->sites[*index], site, offsetof(struct site, thread)) == 0)
            return STATUS_OK;
    }
    site->gpu = NO_INDEX;
    if (site->kind >= SITE_KERNEL && site->kind <= SITE_MEMSET &&
        (site->gpu = import_gpu(import, global_id, site->device)) == NO_INDEX)
        return fail(STATUS_INPUT, "it names more GPUs than any job has");
    size_t name_bytes =
        strlen(trace_string(trace, site->name)) + strlen(trace_string(trace, site->domain));
    import->scanner.budget_bytes -= (int64_t)name_bytes / NAME_BYTES_PER_BUDGET_BYTE;
    *index = trace_add_site(trace, *site);
    hmput(import->sites, key, *index);
    return STATUS_OK;
}

static int add_span(struct import *import, struct stored_row *row, struct site *site) {
    int64_t global_id = stored_number(row, GLOBAL_ID, -1);
    bool on_gpu = site->kind >= SITE_KERNEL && site->kind <= SITE_MEMSET;
    site->thread_id = on_gpu || global_id == -1 ? 0 : global_id & ID_MASK;
    struct span span = {.correlation = small_number(row, CORRELATION)};
    TRY(find_site(import, global_id, site, &span.site));
    struct process *process = &import->trace->processes[site->process];
    int64_t start_ns = stored_number(row, START, INT64_MIN);
    int64_t end_ns = site->kind == SITE_MARK ? start_ns : stored_number(row, END, start_ns);
    span.start_ns = import->epoch_ns + start_ns;
    span.end_ns = import->epoch_ns + end_ns;
    if (!import_time_is_possible(import, start_ns) || !import_time_is_possible(import, end_ns))
        process->misdated++;
    else if (site->kind == SITE_MARK || stored_has(row, END))
        trace_add_span(import->trace, span);
    else if (site->kind >= SITE_PUSH)
        arrput(import->open_ranges, span);
    else
        process->unfinished++;
    return STATUS_OK;
}

static int add_work(struct import *import, struct stored_row *row, struct site *site) {
    site->device = small_number(row, DEVICE);
    site->context = small_number(row, CONTEXT);
    site->green_context = small_number(row, GREEN_CONTEXT);
    site->stream = small_number(row, STREAM);
    // CUPTI's number for a node starts with that of its graph.
    site->graph = (uint32_t)stored_number(row, GRAPH, stored_number(row, GRAPH_NODE, 0) >> 32);
    return add_span(import, row, site);
}

#define KERNEL_COLUMNS                                                                             \
    WORK_COLUMNS "gridX gridY gridZ blockX blockY blockZ registersPerThread staticSharedMemory "   \
                 "dynamicSharedMemory demangledName mangledName shortName"

static int read_kernel(struct stored_row *row, void *argument) {
    struct site site = {SITE_KERNEL};
    int column = WORK_OWN;
    for (int axis = 0; axis < 3; axis++)
        site.grid[axis] = small_number(row, column++);
    for (int axis = 0; axis < 3; axis++)
        site.block[axis] = small_number(row, column++);
    site.registers = small_number(row, column++);
    site.static_shared_bytes = small_number(row, column++);
    site.dynamic_shared_bytes = small_number(row, column++);
    for (int last = column + 2; !site.name && column <= last; column++)
        TRY(import_string(argument, row, column, &site.name));
    return add_work(argument, row, &site);
}

static uint64_t byte_count(struct stored_row *row) {
    int64_t bytes = stored_number(row, WORK_OWN, 0);
    return (uint64_t)MAX(bytes, 0);
}

static int read_copy(struct stored_row *row, void *argument) {
    int64_t kind = stored_number(row, WORK_OWN + 1, COPY_UNKNOWN);
    struct site site = {
        SITE_COPY,
        .copy = kind >= 0 && kind <= COPY_MIGRATION_BETWEEN_DEVICES ? kind : COPY_UNKNOWN,
        .source_memory = loaded_memory_kind(stored_number(row, WORK_OWN + 2, -1)),
        .target_memory = loaded_memory_kind(stored_number(row, WORK_OWN + 3, -1)),
        .bytes = byte_count(row),
    };
    return add_work(argument, row, &site);
}

static int read_memset(struct stored_row *row, void *argument) {
    struct site site = {
        SITE_MEMSET,
        .target_memory = loaded_memory_kind(stored_number(row, WORK_OWN + 1, -1)),
        .bytes = byte_count(row),
    };
    return add_work(argument, row, &site);
}

static int read_call(struct stored_row *row, void *argument) {
    struct import *import = argument;
    struct site site = {.result = (int32_t)stored_number(row, OWN + 1, 0)};
    int64_t event_class = stored_number(row, OWN + 2, -1);
    if (event_class == CLASS_BACKTRACE)
        return STATUS_OK;
    TRY(import_string(import, row, OWN, &site.name));
    bool driver = event_class < 0 ? !strstr(trace_string(import->trace, site.name), "cuda")
                                  : event_class == CLASS_DRIVER;
    site.kind = driver ? SITE_DRIVER_CALL : SITE_RUNTIME_CALL;
    return add_span(import, row, &site);
}

static int read_os_call(struct stored_row *row, void *argument) {
    struct site site = {SITE_OS_CALL};
    TRY(import_string(argument, row, OWN, &site.name));
    return add_span(argument, row, &site);
}

static int read_nvtx(struct stored_row *row, void *argument) {
    struct import *import = argument;
    int64_t type = stored_number(row, OWN, stored_has(row, END) ? NVTX_PUSH_POP : NVTX_MARK);
    if (type != NVTX_MARK && type != NVTX_PUSH_POP && type != NVTX_START_END)
        return STATUS_OK;
    struct site site = {
        type == NVTX_MARK       ? SITE_MARK
        : type == NVTX_PUSH_POP ? SITE_PUSH
                                : SITE_START,
        .domain = import_domain(import, stored_number(row, GLOBAL_ID, -1),
                                stored_number(row, OWN + 1, 0)),
    };
    TRY(import_text(import, row, OWN + 2, &site.name));
    return add_span(import, row, &site);
}

static int read_whole_graph(struct stored_row *row, void *argument) {
    ((struct import *)argument)->whole_graphs += stored_has(row, START);
    return STATUS_OK;
}

static int read_spans(struct import *import) {
    static const struct {
        const char *table, *columns;
        row_reader *read;
    } tables[] = {
        {"CUPTI_ACTIVITY_KIND_RUNTIME", CALL_COLUMNS, read_call},
        {"CUPTI_ACTIVITY_KIND_KERNEL", KERNEL_COLUMNS, read_kernel},
        {"CUPTI_ACTIVITY_KIND_MEMCPY", WORK_COLUMNS "bytes copyKind srcKind dstKind", read_copy},
        {"CUPTI_ACTIVITY_KIND_MEMSET", WORK_COLUMNS "bytes memKind", read_memset},
        {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start", read_whole_graph},
        {"OSRT_API", CALL_COLUMNS, read_os_call},
        {"NVTX_EVENTS", "!start end rangeId globalTid eventType domainId text textId", read_nvtx},
    };
    int64_t found_before = import->scanner.tables_found;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(scanner_read(&import->scanner, tables[i].table, tables[i].columns, tables[i].read,
                         import));
    if (import->scanner.tables_found == found_before && !import->has_bounds)
        return fail(STATUS_INPUT,
                    "%s is an SQLite database, but no trace: it has none of Nsight Systems' "
                    "tables, such as CUPTI_ACTIVITY_KIND_KERNEL",
                    import->scanner.path);
    return STATUS_OK;
}

static int read_all(struct import *import, const char *path) {
    struct trace *trace = import->trace;
    trace_intern(trace, "");
    TRY(scanner_open(&import->scanner, path));
    TRY(import_descriptions(import));
    TRY(read_spans(import));
    TRY(import_names(import));
    FOR_EACH (range, import->open_ranges) {
        int64_t last_ns = trace->processes[site_of(trace, range)->process].last_ns;
        range->end_ns = MAX(range->start_ns, last_ns);
        trace_add_span(trace, *range);
    }
    trace->windowed |= !import->has_bounds;
    if (import->whole_graphs)
        import_damage(import, xasprintf("%s holds %lld graph launches without their nodes, so "
                                        "those kernels and copies are in no table",
                                        path, (long long)import->whole_graphs));
    return STATUS_OK;
}

int trace_load_sqlite(struct trace *trace, const char *path) {
    struct import import = {trace};
    int status = read_all(&import, path);
    scanner_close(&import.scanner);
    struct id_entry *maps[] = {import.strings, import.processes, import.gpus,
                               import.sites,   import.devices,   import.domains};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        hmfree(maps[i]);
    arrfree(import.open_ranges);
    return status;
}
