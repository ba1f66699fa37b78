// Appends this process's records to its spool file. Memory is fixed, and nothing here allocates.
#pragma once

#include "trace/format.h"
#include "trace/notes.h"

#include <stdbool.h>

// Brackets the calls below. Returns false, with nothing to undo, if there is nowhere to write or
// this thread is inside the writer already, as from a signal handler. errno is kept.
bool writer_lock(void);
void writer_unlock(void);

// The number of a string, for a site. A very long one is cut.
uint32_t writer_string(const char *text);
// The number of a frame, whose parent and strings are the writer's numbers.
uint32_t writer_frame(struct frame frame);
// Attaches a value to the next span, which the caller writes before it unlocks. For a key whose
// type is a string, the value comes from writer_string().
void writer_attribute(enum attribute_key key, uint64_t value);
void writer_span(const struct site *site, int64_t start_ns, int64_t end_ns, uint32_t correlation);
void writer_notes(enum chunk_type type, const struct notes *notes);
// Writes a whole chunk, after all that is buffered, to which it may therefore refer.
void writer_chunk(enum chunk_type type, const void *data, size_t bytes);
// Writes what is buffered. `complete` tells a reader that nothing is missing, if nothing follows.
void writer_flush(bool complete);

// These take the lock themselves.
void writer_note(const char *key, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Leaves the file, for one in the spool that the settings name now, if any. Every number that the
// writer has given out loses its meaning.
void writer_change_spool(void);
bool writer_has_failed(void);
// Keeps what this thread does for the recorder out of the trace, for good.
void writer_own_thread(void);
bool writer_is_own_thread(void);
uint32_t writer_thread_id(void);
