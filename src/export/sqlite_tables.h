// The tables of an SQLite export, each made when it gets its first row. Those not named GPULAP_
// are in Nsight Systems' schema.
#pragma once

#include "table/table.h"

#include <sqlite3.h>

enum stored_table {
    STORED_EXPORT,
    STORED_STRINGS,
    STORED_START_TIME,
    STORED_BOUNDS,
    STORED_PROCESS_NAMES,
    STORED_THREAD_NAMES,
    STORED_GPUS,
    STORED_DEVICES,
    STORED_COPY_KINDS,
    STORED_MEMORY_KINDS,
    STORED_CALLS,
    STORED_OS_CALLS,
    STORED_KERNELS,
    STORED_COPIES,
    STORED_MEMSETS,
    STORED_NVTX,
    STORED_RUN,
    STORED_PROCESSES,
    STORED_DAMAGE,
    STORED_FRAMES,
    STORED_MEMORY,
    STORED_SAMPLES,
    STORED_TABLE_COUNT
};

struct database {
    sqlite3 *connection;
    sqlite3_stmt *inserts[STORED_TABLE_COUNT];
    int error; // SQLite's first; later rows are passed over
};

// The database must be closed, which is what reports any error.
void database_open(struct database *database, const char *path);
int database_close(struct database *database);

// Fills the table's first columns, as sqlite_tables.c lists them. The rest are NULL.
void database_insert(struct database *database, enum stored_table table, const struct cell *cells,
                     int count);

#define INSERT(database, table, ...)                                                               \
    database_insert(database, table, (struct cell[]){__VA_ARGS__},                                 \
                    sizeof((struct cell[]){__VA_ARGS__}) / sizeof(struct cell))
