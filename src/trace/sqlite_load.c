#include "trace/sqlite_load.h"

#include "base/status.h"
#include "trace/sqlite_import.h"
#include "trace/sqlite_memory.h"
#include "trace/sqlite_schema.h"
#include "trace/stacks.h"

// Every table of spans is asked for these five columns first. Its own follow, from FIRST_OWN.
enum { START, END, CORRELATION, GLOBAL_ID, FRAME, FIRST_OWN };

// A label is made anew for each site, so a long name shared by many must count against the budget.
enum { NAME_BYTES_PER_BUDGET_BYTE = 64 };

static uint32_t small_number(struct stored_row *row, int column) {
    return (uint32_t)stored_number(row, column, 0);
}

static int find_site(struct sqlite_import *import, int64_t global_id, struct site *site,
                     uint32_t *index) {
    struct trace *trace = import->trace;
    site->process = import_process(import, global_id);
    *index = site_index_find(&import->sites, trace, site);
    if (*index != NO_INDEX)
        return STATUS_OK;

    site->gpu = NO_INDEX;
    if (site_is_work(site)) {
        site->gpu = import_gpu(import, global_id, site->device);
        if (site->gpu == NO_INDEX)
            return fail(STATUS_INPUT, "it names more GPUs than any job has");
    }

    size_t name_bytes =
        strlen(trace_string(trace, site->name)) + strlen(trace_string(trace, site->domain));
    import->scanner.budget_bytes -= (int64_t)name_bytes / NAME_BYTES_PER_BUDGET_BYTE;
    *index = site_index_intern(&import->sites, trace, site);
    return STATUS_OK;
}

static int add_span(struct sqlite_import *import, struct stored_row *row, struct site *site) {
    int64_t global_id = stored_number(row, GLOBAL_ID, -1);
    if (!site_is_work(site) && global_id != -1)
        site->thread_id = global_id & ID_MASK;
    struct span span = {.correlation = small_number(row, CORRELATION)};
    TRY(find_site(import, global_id, site, &span.site));

    bool instant = site_has(site, KIND_INSTANT);
    int64_t start_ns = stored_number(row, START, INT64_MIN);
    int64_t end_ns = instant ? start_ns : stored_number(row, END, start_ns);
    span.start_ns = import->epoch_ns + start_ns;
    span.end_ns = import->epoch_ns + end_ns;

    struct process *process = &import->trace->processes[site->process];
    if (!import_time_is_possible(import, start_ns) || !import_time_is_possible(import, end_ns))
        process->misdated++;
    else if (instant || stored_has(row, END))
        trace_add_span_at(import->trace, span, import_frame(import, row, FRAME));
    else if (site_has(site, KIND_OPENS_RANGE))
        arrput(import->open_ranges, span);
    else
        process->unfinished++;
    return STATUS_OK;
}

// The same for every table of GPU work.
enum {
    DEVICE = FIRST_OWN,
    CONTEXT,
    GREEN_CONTEXT,
    STREAM,
    GRAPH,
    GRAPH_NODE,
    BASIS,
    FIRST_OWN_OF_WORK
};
#define WORK_COLUMNS                                                                               \
    "!start !end correlationId globalPid gpulapFrame deviceId contextId greenContextId streamId "  \
    "graphId graphNodeId gpulapBasis "

static int add_work(struct sqlite_import *import, struct stored_row *row, struct site *site) {
    site->device = small_number(row, DEVICE);
    site->context = small_number(row, CONTEXT);
    site->green_context = small_number(row, GREEN_CONTEXT);
    site->stream = small_number(row, STREAM);
    // CUPTI's number for a node starts with that of its graph.
    site->graph = (uint32_t)stored_number(row, GRAPH, stored_number(row, GRAPH_NODE, 0) >> 32);
    site->basis = small_number(row, BASIS);
    return add_span(import, row, site);
}

#define KERNEL_COLUMNS                                                                             \
    WORK_COLUMNS "gridX gridY gridZ blockX blockY blockZ registersPerThread staticSharedMemory "   \
                 "dynamicSharedMemory demangledName mangledName shortName"

static int read_kernel(struct stored_row *row, void *argument) {
    enum { GRID = FIRST_OWN_OF_WORK, BLOCK = GRID + 3, REGISTERS = BLOCK + 3 };
    enum {
        STATIC_SHARED = REGISTERS + 1,
        DYNAMIC_SHARED,
        DEMANGLED_NAME,
        MANGLED_NAME,
        SHORT_NAME
    };
    struct site site = {.kind = SITE_KERNEL};
    for (int axis = 0; axis < 3; axis++)
        site.grid[axis] = small_number(row, GRID + axis);
    for (int axis = 0; axis < 3; axis++)
        site.block[axis] = small_number(row, BLOCK + axis);
    site.registers = small_number(row, REGISTERS);
    site.static_shared_bytes = small_number(row, STATIC_SHARED);
    site.dynamic_shared_bytes = small_number(row, DYNAMIC_SHARED);

    // The first of the three names that the row has.
    for (int column = DEMANGLED_NAME; !site.name && column <= SHORT_NAME; column++)
        TRY(import_string(argument, row, column, &site.name));
    return add_work(argument, row, &site);
}

static uint64_t byte_count(struct stored_row *row, int column) {
    int64_t bytes = stored_number(row, column, 0);
    return (uint64_t)MAX(bytes, 0);
}

#define COPY_COLUMNS WORK_COLUMNS "bytes copyKind srcKind dstKind"

static int read_copy(struct stored_row *row, void *argument) {
    enum { BYTES = FIRST_OWN_OF_WORK, DIRECTION, SOURCE_MEMORY, TARGET_MEMORY };
    int64_t direction = stored_number(row, DIRECTION, COPY_UNKNOWN);
    struct site site = {
        .kind = SITE_COPY,
        .copy = direction >= 0 && direction < COPY_KIND_COUNT ? direction : COPY_UNKNOWN,
        .source_memory = loaded_memory_kind(stored_number(row, SOURCE_MEMORY, -1)),
        .target_memory = loaded_memory_kind(stored_number(row, TARGET_MEMORY, -1)),
        .bytes = byte_count(row, BYTES),
    };
    return add_work(argument, row, &site);
}

#define MEMSET_COLUMNS WORK_COLUMNS "bytes memKind"

static int read_memset(struct stored_row *row, void *argument) {
    enum { BYTES = FIRST_OWN_OF_WORK, TARGET_MEMORY };
    struct site site = {
        .kind = SITE_MEMSET,
        .target_memory = loaded_memory_kind(stored_number(row, TARGET_MEMORY, -1)),
        .bytes = byte_count(row, BYTES),
    };
    return add_work(argument, row, &site);
}

enum { NAME_ID = FIRST_OWN, RETURN_VALUE, EVENT_CLASS };
#define CALL_COLUMNS                                                                               \
    "!start !end correlationId globalTid gpulapFrame !nameId returnValue eventClass"

static int read_call(struct stored_row *row, void *argument) {
    struct sqlite_import *import = argument;
    struct site site = {.result = (int32_t)stored_number(row, RETURN_VALUE, 0)};
    int64_t event_class = stored_number(row, EVENT_CLASS, -1);
    if (event_class == CLASS_BACKTRACE)
        return STATUS_OK;
    TRY(import_string(import, row, NAME_ID, &site.name));

    bool driver = event_class == CLASS_DRIVER;
    if (event_class < 0) // only the name tells: cuMemAlloc, but cudaMalloc
        driver = !strstr(trace_string(import->trace, site.name), "cuda");
    site.kind = driver ? SITE_DRIVER_CALL : SITE_RUNTIME_CALL;
    return add_span(import, row, &site);
}

static int read_os_call(struct stored_row *row, void *argument) {
    struct site site = {.kind = SITE_OS_CALL};
    TRY(import_string(argument, row, NAME_ID, &site.name));
    return add_span(argument, row, &site);
}

#define NVTX_COLUMNS "!start end rangeId globalTid gpulapFrame eventType domainId text textId"

static int read_nvtx(struct stored_row *row, void *argument) {
    enum { EVENT_TYPE = FIRST_OWN, DOMAIN_ID, TEXT };
    struct sqlite_import *import = argument;
    struct site site = {0};
    switch (stored_number(row, EVENT_TYPE, stored_has(row, END) ? NVTX_PUSH_POP : NVTX_MARK)) {
    case NVTX_MARK:
        site.kind = SITE_MARK;
        break;
    case NVTX_PUSH_POP:
        site.kind = SITE_PUSH;
        break;
    case NVTX_START_END:
        site.kind = SITE_START;
        break;
    default:
        return STATUS_OK;
    }

    site.domain =
        import_domain(import, stored_number(row, GLOBAL_ID, -1), stored_number(row, DOMAIN_ID, 0));
    TRY(import_text(import, row, TEXT, &site.name));
    return add_span(import, row, &site);
}

#define SAMPLE_COLUMNS "!start !end correlationId globalTid gpulapFrame"

static int read_sample(struct stored_row *row, void *argument) {
    return add_span(argument, row, &(struct site){.kind = SITE_SAMPLE});
}

static int read_whole_graph(struct stored_row *row, void *argument) {
    struct sqlite_import *import = argument;
    if (stored_has(row, START))
        import->whole_graphs++;
    return STATUS_OK;
}

static int read_spans(struct sqlite_import *import) {
    static const struct {
        const char *table, *columns;
        stored_row_reader *read;
    } tables[] = {
        {"CUPTI_ACTIVITY_KIND_RUNTIME", CALL_COLUMNS, read_call},
        {"CUPTI_ACTIVITY_KIND_KERNEL", KERNEL_COLUMNS, read_kernel},
        {"CUPTI_ACTIVITY_KIND_MEMCPY", COPY_COLUMNS, read_copy},
        {"CUPTI_ACTIVITY_KIND_MEMSET", MEMSET_COLUMNS, read_memset},
        {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start", read_whole_graph},
        {"OSRT_API", CALL_COLUMNS, read_os_call},
        {"NVTX_EVENTS", NVTX_COLUMNS, read_nvtx},
        {"GPULAP_SAMPLES", SAMPLE_COLUMNS, read_sample},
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

static int read_all(struct sqlite_import *import, const char *path) {
    struct trace *trace = import->trace;
    trace_intern(trace, "");
    TRY(scanner_open(&import->scanner, path));

    bool is_nvprofs;
    TRY(scanner_has_table(&import->scanner, "StringTable", &is_nvprofs));
    if (is_nvprofs)
        return fail(STATUS_INPUT,
                    "%s is from nvprof, whose files gpulap does not read; record the program "
                    "again with `gpulap trace`",
                    path);

    TRY(import_descriptions(import));
    TRY(read_spans(import));
    TRY(import_memory(import));
    TRY(import_names(import));

    FOR_EACH (range, import->open_ranges)
        trace_add_open_range(trace, *range, NO_ATTRIBUTES);
    if (!import->recorded_by_gpulap)
        trace->imported = true;
    if (!import->has_bounds)
        trace->windowed = true;
    if (import->whole_graphs)
        trace_add_damage(trace,
                         "%s holds %lld graph launches without their nodes, so those kernels and "
                         "copies are in no table",
                         path, (long long)import->whole_graphs);
    return STATUS_OK;
}

int trace_load_sqlite(struct trace *trace, const char *path) {
    struct sqlite_import import = {.trace = trace};
    int status = read_all(&import, path);

    scanner_close(&import.scanner);
    struct id_entry *maps[] = {import.processes, import.gpus, import.frames, import.devices,
                               import.domains};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        hmfree(maps[i]);
    hmfree(import.strings);
    stbds_strreset(&import.texts);
    hmfree(import.sites);
    arrfree(import.open_ranges);
    return status;
}
