// What the two halves of the SQLite reader share: the file's numbering, mapped to the trace's.
#pragma once

#include "trace/sqlite_scan.h"
#include "trace/trace.h"

struct id_entry {
    int64_t key;
    uint32_t value;
};

struct import {
    struct trace *trace;
    struct scanner scanner;
    int64_t epoch_ns; // the Unix time of the file's 0, if it tells
    bool has_bounds;  // it tells when the run began and ended
    struct id_entry *strings, *processes, *gpus, *sites;
    struct id_entry *devices, *domains; // by global pid, plus the process's own number for it
    int64_t last_global_pid;
    uint32_t last_process;
    struct span *open_ranges;
    int64_t whole_graphs;
};

// Before the spans: strings, the run, GPUs and domains. After them: processes' and threads' names.
int import_descriptions(struct import *import);
int import_names(struct import *import);

// The bounds keep the difference of any two times from overflowing.
static inline bool import_time_is_possible(const struct import *import, int64_t time_ns) {
    int64_t unix_ns;
    return !__builtin_add_overflow(import->epoch_ns, time_ns, &unix_ns) &&
           unix_ns > -(INT64_C(1) << 60) && unix_ns < INT64_C(1) << 62;
}

// The string that a column refers to; the empty one for NULL.
int import_string(struct import *import, struct stored_row *row, int column, uint32_t *string);
// A column's own text or, if it has none, the string that the next column refers to.
int import_text(struct import *import, struct stored_row *row, int column, uint32_t *string);
// The process that a global id of a process or thread belongs to, added if it is new.
uint32_t import_process(struct import *import, int64_t global_id);
// NO_INDEX if there are too many.
uint32_t import_gpu(struct import *import, int64_t global_id, uint32_t device);
uint32_t import_domain(struct import *import, int64_t global_id, int64_t domain);
// Takes the sentence, and frees it.
void import_damage(struct import *import, char *sentence);
