#include "trace/spool.h"

#include "base/containers.h"
#include "base/new_file.h"
#include "base/status.h"
#include "trace/spool_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

// Not a power of two, or the byte planes of a chunk would compete for the same cache lines.
enum { SPANS_PER_CHUNK = 30000 };

static FILE *open_in(const char *folder, const char *name, const char *mode) {
    AUTO_FREE char *path = concat(folder, "/", name, NULL);
    return fopen(path, mode);
}

static int is_process_file(const struct dirent *entry) {
    return ends_with(entry->d_name, SPOOL_PROCESS_ENDING) ||
           ends_with(entry->d_name, SPOOL_FULL_ENDING);
}

static void for_each_process(const char *folder,
                             void (*act)(const char *folder, const char *name, void *argument),
                             void *argument) {
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_process_file, versionsort);
    for (int i = 0; i < count; i++) {
        act(folder, entries[i]->d_name, argument);
        free(entries[i]);
    }
}

bool spool_is_taken(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    bool taken = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    // A folder without its first file is being started just now.
    AUTO_CLOSE FILE *run = open_in(folder, SPOOL_RUN_FILE, "re");
    return taken || !run || spool_writers(folder);
}

int spool_start(const char *folder, const struct notes *run) {
    flock(open(folder, O_RDONLY | O_CLOEXEC), LOCK_EX);
    AUTO_CLOSE FILE *out = open_in(folder, SPOOL_RUN_FILE, "wxe");
    if (out) {
        chunks_write_header(out);
        chunks_write(out, &(struct chunk){CHUNK_RUN, 0, run->text, run->bytes}, false);
    }
    if (out && fflush(out) == 0)
        return STATUS_OK;
    return fail(STATUS_INPUT, "cannot write in %s: %s", folder, strerror(errno));
}

void spool_add_notes(const char *folder, const struct notes *run) {
    AUTO_CLOSE FILE *out = open_in(folder, SPOOL_RUN_FILE, "ae");
    if (out)
        chunks_write(out, &(struct chunk){CHUNK_RUN, 0, run->text, run->bytes}, false);
}

static void count_if_running(const char *folder, const char *name, void *count) {
    (void)folder;
    // The process id alone might be a zombie's, or by now another program's.
    AUTO_FREE char *path = xasprintf("/proc/%ld/maps", strtol(name, NULL, 10));
    AUTO_CLOSE FILE *maps = fopen(path, "re");
    AUTO_FREE char *text = NULL;
    *(int *)count +=
        maps && getdelim(&text, &(size_t){0}, '\0', maps) > 0 && strstr(text, RECORDER_LIBRARY);
}

int spool_writers(const char *folder) {
    int count = 0;
    for_each_process(folder, count_if_running, &count);
    return count;
}

struct reading {
    chunk_visitor *visit;
    void *argument;
    uint32_t source;
    bool begun; // a chunk of this source has been visited
};

static bool visit_as_source(const struct chunk *chunk, void *argument) {
    struct reading *reading = argument;
    struct chunk numbered = *chunk;
    reading->source += !reading->begun;
    reading->begun = true;
    numbered.source = reading->source;
    return reading->visit(&numbered, reading->argument);
}

static void read_process(const char *folder, const char *name, void *argument) {
    struct reading *reading = argument;
    reading->begun = false;
    int64_t unread_bytes = 0;
    AUTO_CLOSE FILE *in = open_in(folder, name, "re");
    bool readable = in && !chunks_read(in, name, visit_as_source, reading, &unread_bytes);
    struct notes notes = {0};
    if (!reading->begun)
        notes_add(&notes, "pid", "%ld", strtol(name, NULL, 10));
    if (ends_with(name, SPOOL_FULL_ENDING))
        notes_add(&notes, "problem",
                  "the disk was full or a file size limit was reached, so its "
                  "recording stopped early; trace to a folder with more room");
    else if (!readable)
        notes_add(&notes, "problem", "its part of the spool could not be read");
    if (notes.bytes)
        visit_as_source(&(struct chunk){CHUNK_PROCESS, 0, notes.text, notes.bytes}, reading);
}

int spool_read(const char *folder, chunk_visitor *visit, void *argument) {
    AUTO_CLOSE FILE *in = open_in(folder, SPOOL_RUN_FILE, "re");
    if (!in)
        return fail(STATUS_INPUT, "%s is a folder, and not the spool of a trace", folder);
    int64_t unread_bytes = 0;
    struct reading reading = {visit, argument, .begun = true};
    TRY(chunks_read(in, folder, visit_as_source, &reading, &unread_bytes));
    for_each_process(folder, read_process, &reading);
    return STATUS_OK;
}

struct packing {
    const char *folder;
    FILE *out;
    uint32_t source;
    struct span *spans; // held back, since small chunks compress badly
    size_t span_count;
};

static void write_spans(struct packing *packing) {
    struct chunk chunk = {CHUNK_SPANS, packing->source, packing->spans,
                          packing->span_count * sizeof *packing->spans};
    if (packing->span_count)
        chunks_write(packing->out, &chunk, true);
    packing->span_count = 0;
}

static bool pack_chunk(const struct chunk *chunk, void *argument) {
    struct packing *packing = argument;
    if (chunk->source != packing->source || chunk->type == CHUNK_END)
        write_spans(packing);
    packing->source = chunk->source;
    if (chunk->type != CHUNK_SPANS) {
        chunks_write(packing->out, chunk, true);
        return true;
    }
    for (size_t i = 0; i < chunk->bytes / sizeof(struct span); i++) {
        packing->spans[packing->span_count++] = ((const struct span *)chunk->data)[i];
        if (packing->span_count == SPANS_PER_CHUNK)
            write_spans(packing);
    }
    return !ferror(packing->out);
}

static int write_packed(FILE *out, void *argument) {
    struct packing *packing = argument;
    packing->out = out;
    chunks_write_header(out);
    TRY(spool_read(packing->folder, pack_chunk, packing));
    write_spans(packing);
    chunks_write(out, &(struct chunk){CHUNK_END, 0, "", 0}, false);
    return STATUS_OK;
}

int spool_pack(const char *folder, const char *path, bool replace) {
    AUTO_FREE struct span *spans = XNEWVEC(struct span, SPANS_PER_CHUNK);
    return new_file_write(path, replace, write_packed, &(struct packing){folder, .spans = spans});
}

static void remove_file(const char *folder, const char *name, void *unused) {
    (void)unused;
    AUTO_FREE char *path = concat(folder, "/", name, NULL);
    unlink(path);
}

void spool_remove(const char *folder) {
    for_each_process(folder, remove_file, NULL);
    remove_file(folder, SPOOL_RUN_FILE, NULL);
    rmdir(folder);
}
