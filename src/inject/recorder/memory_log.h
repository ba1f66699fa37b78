// The process's events of GPU memory, in one order for all of its threads. Adding one takes no lock
// unless the log is full.
#pragma once

#include "trace/memory_format.h"

#include <stdbool.h>

struct memory_entry {
    struct memory_record record; // the log fills in its time and `outside`
    uint64_t total_bytes;        // for a tensor: all that its pool has handed out, after this
    bool may_be_first;           // for a tensor: it may lie in a segment that is new
};

// Keeps errno.
void memory_log_add(struct memory_entry entry);

// The window opens or closes. Outside it, the driver's events are still written, so that its
// blocks are known later, but of tensors only their total is kept.
void memory_log_switch(bool open);
bool memory_log_is_open(void);

// Hands the events to the writer, whose lock the caller holds.
void memory_log_collect(void);
// For a new spool; likewise.
void memory_log_forget(void);
