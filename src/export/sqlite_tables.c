#include "export/sqlite_tables.h"

#include "base/containers.h"
#include "base/status.h"

#define CALL "start, end, eventClass, globalTid, correlationId, nameId, returnValue, gpulapFrame, "
#define WORK                                                                                       \
    "start, end, deviceId, contextId, greenContextId, streamId, correlationId, globalPid, "        \
    "graphId, gpulapFrame, gpulapBasis, "
#define ENUM "id INTEGER PRIMARY KEY, name TEXT, label TEXT"

// A column without a type is an integer. Those that a trace has no value for come last, and are
// there so that people's queries run.
static const struct {
    const char *name, *columns;
} tables[STORED_TABLE_COUNT] = {
    [STORED_EXPORT] = {"META_DATA_EXPORT", "name TEXT, value TEXT"},
    [STORED_STRINGS] = {"StringIds", "id INTEGER PRIMARY KEY, value TEXT"},
    [STORED_START_TIME] = {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs"},
    [STORED_BOUNDS] = {"ANALYSIS_DETAILS", "duration, startTime, stopTime, windowStart"},
    [STORED_PROCESS_NAMES] = {"PROCESSES", "globalPid, pid, name TEXT"},
    [STORED_THREAD_NAMES] = {"ThreadNames", "nameId, globalTid, priority"},
    [STORED_GPUS] = {"TARGET_INFO_GPU", "id, uuid TEXT, name TEXT, smCount, busLocation TEXT, "
                                        "totalMemory, chipName TEXT, memoryBandwidth"},
    [STORED_DEVICES] = {"TARGET_INFO_CUDA_DEVICE", "gpuId, cudaId, pid, globalPid"},
    [STORED_COPY_KINDS] = {"ENUM_CUDA_MEMCPY_OPER", ENUM},
    [STORED_MEMORY_KINDS] = {"ENUM_CUDA_MEM_KIND", ENUM},
    [STORED_CALLS] = {"CUPTI_ACTIVITY_KIND_RUNTIME", CALL "callchainId"},
    [STORED_OS_CALLS] = {"OSRT_API", CALL "nestingLevel, callchainId"},
    [STORED_KERNELS] = {"CUPTI_ACTIVITY_KIND_KERNEL",
                        WORK "demangledName, shortName, mangledName, registersPerThread, gridX, "
                             "gridY, gridZ, blockX, blockY, blockZ, staticSharedMemory, "
                             "dynamicSharedMemory, launchType, cacheConfig, localMemoryPerThread, "
                             "localMemoryTotal, gridId, sharedMemoryExecuted, graphNodeId"},
    [STORED_COPIES] = {"CUPTI_ACTIVITY_KIND_MEMCPY",
                       WORK "bytes, copyKind, srcKind, dstKind, srcDeviceId, srcContextId, "
                            "dstDeviceId, dstContextId, migrationCause, graphNodeId, "
                            "virtualAddress, copyCount"},
    [STORED_MEMSETS] = {"CUPTI_ACTIVITY_KIND_MEMSET", WORK "bytes, memKind, value, graphNodeId"},
    [STORED_NVTX] = {"NVTX_EVENTS", "start, end, eventType, rangeId, text TEXT, globalTid, "
                                    "domainId, textId, endGlobalTid, category, color"},
    [STORED_RUN] = {"GPULAP_RUN", "program TEXT, driver TEXT, toolkit TEXT, windowed, sparse, "
                                  "clipped, imported"},
    [STORED_PROCESSES] = {"GPULAP_PROCESSES", "globalPid, rank, problem TEXT, usedCuda, ended, "
                                              "dropped, unfinished, misdated, lastEnd, "
                                              "deviceLauncher TEXT"},
    [STORED_DAMAGE] = {"GPULAP_DAMAGE", "message TEXT"},
    [STORED_FRAMES] = {"GPULAP_FRAMES",
                       "id INTEGER PRIMARY KEY, parent, functionId, fileId, line, kind"},
    [STORED_MEMORY] = {"GPULAP_MEMORY", "time, globalPid, deviceId, kind TEXT, bytes, gpulapFrame, "
                                        "usedBytes, reservedBytes, inView, counted, withContext"},
    [STORED_SAMPLES] = {"GPULAP_SAMPLES", "start, end, globalTid, gpulapFrame"},
};

static void execute(struct database *database, const char *sql) {
    if (!database->error)
        database->error = sqlite3_exec(database->connection, sql, NULL, NULL, NULL);
}

void database_open(struct database *database, const char *path) {
    *database = (struct database){0};
    database->error = sqlite3_open_v2(path, &database->connection,
                                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    // The caller throws an unfinished file away, so SQLite need not guard it.
    execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

int database_close(struct database *database) {
    execute(database, "COMMIT");
    int status = STATUS_OK;
    if (database->error)
        status =
            fail(STATUS_INPUT, "cannot write the database: %s", sqlite3_errstr(database->error));

    for (size_t i = 0; i < COUNT_OF(database->inserts); i++)
        sqlite3_finalize(database->inserts[i]);
    sqlite3_close(database->connection);
    return status;
}

static void create_table(struct database *database, enum stored_table table) {
    AUTO_FREE char *columns = xstrdup(tables[table].columns);
    AUTO_FREE char *create = concat("CREATE TABLE ", tables[table].name, " (", NULL);
    AUTO_FREE char *insert = concat("INSERT INTO ", tables[table].name, " VALUES (", NULL);
    for (char *rest = columns, *column; (column = strsep(&rest, ","));) {
        bool has_type = strchr(column + 1, ' '); // past the space that follows a comma
        const char *type = has_type ? "" : " INTEGER";
        const char *after = rest ? "," : ")";
        create = reconcat(create, create, column, type, after, NULL);
        insert = reconcat(insert, insert, "?", after, NULL);
    }

    execute(database, create);
    if (!database->error)
        database->error =
            sqlite3_prepare_v2(database->connection, insert, -1, &database->inserts[table], NULL);
}

void database_insert(struct database *database, enum stored_table table, const struct cell *cells,
                     int count) {
    if (!database->inserts[table] && !database->error)
        create_table(database, table);
    if (database->error)
        return;

    sqlite3_stmt *insert = database->inserts[table];
    for (int i = 0; i < count; i++) {
        if (cells[i].type == CELL_INTEGER)
            sqlite3_bind_int64(insert, i + 1, cells[i].integer);
        else if (cells[i].type == CELL_TEXT)
            sqlite3_bind_text(insert, i + 1, cells[i].text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_null(insert, i + 1);
    }
    sqlite3_step(insert);
    database->error = sqlite3_reset(insert);
}
