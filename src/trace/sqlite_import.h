// Reads the tables of an SQLite export that describe its spans, and maps the file's numbers for
// strings, processes, GPUs and domains to the trace's. sqlite_load.c reads the spans themselves.
#pragma once

#include "trace/site_index.h"
#include "trace/sqlite_scan.h"
#include "trace/trace.h"

struct id_entry {
    int64_t key;
    uint32_t value;
};

// A file's strings include its profiler's own, such as paths, which must not reach an export. So
// one joins the trace only when a row refers to it.
struct stored_string {
    int64_t key;
    const char *text; // in the import's `texts`
    uint32_t number;  // among the trace's strings; NO_INDEX until then
};

struct sqlite_import {
    struct trace *trace;
    struct sqlite_scanner scanner;
    int64_t epoch_ns; // the Unix time of the file's 0, if it tells
    bool has_bounds;  // it tells when the run began and ended
    bool recorded_by_gpulap;
    struct stored_string *strings;
    stbds_string_arena texts;
    struct id_entry *processes, *gpus, *frames;
    struct site_index *sites;
    struct id_entry *devices, *domains; // by global pid, plus the process's own number for it
    // The last answer of import_process(), which most rows ask for again.
    int64_t last_global_pid;
    uint32_t last_process;
    struct span *open_ranges; // those without an end
    int64_t whole_graphs;     // graph launches that were recorded without their nodes
};

// Before the spans: strings, frames, the run, GPUs and domains. After them: processes' and threads'
// names.
int import_descriptions(struct sqlite_import *import);
int import_names(struct sqlite_import *import);

// The bounds keep the difference of any two times from overflowing.
static inline bool import_time_is_possible(const struct sqlite_import *import, int64_t time_ns) {
    int64_t unix_ns;
    return !__builtin_add_overflow(import->epoch_ns, time_ns, &unix_ns) &&
           unix_ns > -(INT64_C(1) << 60) && unix_ns < INT64_C(1) << 62;
}

// The string that a column refers to; the empty one for NULL.
int import_string(struct sqlite_import *import, struct stored_row *row, int column,
                  uint32_t *string);
// A column's own text or, if it has none, the string that the next column refers to.
int import_text(struct sqlite_import *import, struct stored_row *row, int column, uint32_t *string);
// The frame that a column refers to; NO_FRAME for NULL, and for one that the file lacks.
uint32_t import_frame(struct sqlite_import *import, struct stored_row *row, int column);
// The process that a global id of a process or thread belongs to, added if it is new.
uint32_t import_process(struct sqlite_import *import, int64_t global_id);
// NO_INDEX if there are too many.
uint32_t import_gpu(struct sqlite_import *import, int64_t global_id, uint32_t device);
// The string that names one of a process's NVTX domains.
uint32_t import_domain(struct sqlite_import *import, int64_t global_id, int64_t domain);
