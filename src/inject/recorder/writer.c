#include "inject/recorder/writer.h"

#include "base/hash.h"
#include "base/util.h"
#include "inject/recorder/spool_client.h"
#include "inject/recorder/spool_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_STRING_BYTES = 32768, CACHE_SLOTS = 1 << 15, CACHE_WAYS = 4 };

// Remembers the numbers of strings, frames or sites in fixed memory, as a CPU's cache does: a hash
// picks a set of CACHE_WAYS slots, and a newcomer replaces the oldest of them. What falls out is
// merely written again under a new number. Only 96 bits of hash are kept, not the data, since a
// clash is then too unlikely to matter.
struct number_cache {
    uint32_t count;
    struct cache_slot {
        uint64_t hash;
        uint32_t more_hash;

        uint32_t number; // from 1
    } slots[CACHE_SLOTS];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct {
    bool inside; // between writer_lock() and writer_unlock()
    bool own;    // it is the recorder's
    int saved_errno;
    uint32_t id;
} thread;

static struct {
    bool begun;
    bool complete; // the last chunk written was an END
    _Atomic bool failed;
    size_t string_bytes, frame_count, site_count, span_count, attribute_count;
    uint64_t flushed_spans, last_attributed_span; // by their numbers in the file
    struct number_cache known_strings, known_frames, known_sites;
    char strings[2 * MAX_STRING_BYTES];
    char frames[1024][FRAME_FILE_BYTES];
    char sites[256][SITE_FILE_BYTES];
    struct span spans[4096];
    struct attribute_record attributes[8192];
} state;

static void forget_file(void) {
    if (state.begun)
        memset(&state, 0, sizeof state);
    spool_file_forget();
}

void writer_change_spool(void) {
    pthread_mutex_lock(&mutex);
    forget_file();
    spool_client_read_settings();
    pthread_mutex_unlock(&mutex);
}

// The child of a fork is a new source, with its own file and numbers.
static void start_over(void) {
    forget_file();
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    thread.id = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, start_over);
}

static void append(const struct iovec *parts, int count) {
    if (!state.failed)
        state.failed = !spool_file_append(parts, count);
}

static void append_chunk(enum chunk_type type, const void *data, size_t bytes) {
    struct chunk_header header = chunk_header_for(type, ENCODING_RAW, 0, bytes, data, bytes);
    struct iovec parts[] = {
        {.iov_base = &header, .iov_len = sizeof header},
        {.iov_base = (void *)data, .iov_len = bytes},
    };
    append(parts, COUNT_OF(parts));
    state.complete = type == CHUNK_END;
}

void writer_notes(enum chunk_type type, const struct notes *notes) {
    append_chunk(type, notes->text, notes->bytes);
}

// In this order, since whatever a span refers to must come before it.
void writer_flush(bool complete) {
    if (state.string_bytes)
        append_chunk(CHUNK_STRINGS, state.strings, state.string_bytes);
    if (state.frame_count)
        append_chunk(CHUNK_FRAMES, state.frames, state.frame_count * FRAME_FILE_BYTES);
    if (state.site_count)
        append_chunk(CHUNK_SITES, state.sites, state.site_count * SITE_FILE_BYTES);
    if (state.attribute_count)
        append_chunk(CHUNK_ATTRIBUTES, state.attributes,
                     state.attribute_count * sizeof *state.attributes);
    if (state.span_count)
        append_chunk(CHUNK_SPANS, state.spans, state.span_count * sizeof *state.spans);

    state.flushed_spans += state.span_count;
    state.string_bytes = state.frame_count = state.site_count = 0;
    state.attribute_count = state.span_count = 0;
    if (complete && !state.complete)
        append_chunk(CHUNK_END, "", 0);
    if (!state.failed)
        spool_file_catch_up();
}

static void begin_file(void) {
    static const char *const rank_names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                             "SLURM_PROCID"};
    state.begun = true;
    append(&(struct iovec){.iov_base = &FILE_HEADER, .iov_len = sizeof FILE_HEADER}, 1);

    struct notes notes = {0};
    notes_add(&notes, "pid", "%d", getpid());
    notes_add(&notes, "name", "%s", program_invocation_short_name);
    notes_add(&notes, "to_unix_ns", "%ld", (long)(clock_ns(CLOCK_REALTIME) - now_ns()));

    const char *rank = NULL;
    for (size_t i = 0; !rank && i < COUNT_OF(rank_names); i++)
        rank = getenv(rank_names[i]);
    if (rank)
        notes_add(&notes, "rank", "%ld", strtol(rank, NULL, 10));
    writer_notes(CHUNK_PROCESS, &notes);
}

// Cancelling a thread inside open() or write() would leave the lock held.
static _Thread_local int cancel_state;

bool writer_lock(void) {
    if (thread.inside || state.failed || !spool_client_has_folder())
        return false;

    thread.inside = true;
    thread.saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&mutex);
    if (!spool_client_has_folder()) { // it was taken away meanwhile
        writer_unlock();
        return false;
    }

    if (!state.begun)
        begin_file();
    return true;
}

void writer_unlock(void) {
    pthread_mutex_unlock(&mutex);
    thread.inside = false;
    pthread_setcancelstate(cancel_state, NULL);
    errno = thread.saved_errno;
}

// Gives the number of these bytes, and returns whether it is a new one.
static bool assign_number(struct number_cache *cache, const void *data, size_t bytes,
                          uint32_t *number) {
    XXH128_hash_t hash = XXH3_128bits(data, bytes);
    struct cache_slot *set = &cache->slots[(hash.high64 >> 32) * CACHE_WAYS % CACHE_SLOTS];
    struct cache_slot *oldest = set;
    for (struct cache_slot *slot = set; slot < set + CACHE_WAYS; slot++) {
        if (slot->hash == hash.low64 && slot->more_hash == (uint32_t)hash.high64) {
            *number = slot->number;
            return false;
        }
        if (slot->number < oldest->number)
            oldest = slot;
    }

    *number = ++cache->count;
    *oldest = (struct cache_slot){
        .hash = hash.low64, .more_hash = (uint32_t)hash.high64, .number = *number};
    return true;
}

uint32_t writer_string(const char *text) {
    size_t length = text ? strnlen(text, MAX_STRING_BYTES - 1) : 0;
    uint32_t number = 0;
    if (length && assign_number(&state.known_strings, text, length, &number)) {
        if (state.string_bytes + length >= sizeof state.strings)
            writer_flush(false);
        *(char *)mempcpy(state.strings + state.string_bytes, text, length) = '\0';
        state.string_bytes += length + 1;
    }
    return number;
}

uint32_t writer_frame(struct frame frame) {
    if (state.frame_count == COUNT_OF(state.frames))
        writer_flush(false);
    if (frame.parent > state.known_frames.count) // it is from before the spool was changed
        frame.parent = 0;

    uint32_t number;
    if (assign_number(&state.known_frames, &frame, FRAME_FILE_BYTES, &number))
        memcpy(state.frames[state.frame_count++], &frame, FRAME_FILE_BYTES);
    return number;
}

void writer_span(const struct site *site, int64_t start_ns, int64_t end_ns, uint32_t correlation) {
    if (state.site_count == COUNT_OF(state.sites) || state.span_count == COUNT_OF(state.spans))
        writer_flush(false);

    uint32_t number;
    if (assign_number(&state.known_sites, site, SITE_FILE_BYTES, &number))
        memcpy(state.sites[state.site_count++], site, SITE_FILE_BYTES);
    state.spans[state.span_count++] = (struct span){
        .start_ns = start_ns, .end_ns = end_ns, .correlation = correlation, .site = number - 1};
}

void writer_attribute(enum attribute_key key, uint64_t value) {
    if (state.attribute_count == COUNT_OF(state.attributes))
        writer_flush(false);

    uint64_t span = state.flushed_spans + state.span_count;
    state.attributes[state.attribute_count++] = (struct attribute_record){
        .span_step = (uint32_t)(span - state.last_attributed_span), .key = key, .value = value};
    state.last_attributed_span = span;
}

void writer_chunk(enum chunk_type type, const void *data, size_t bytes) {
    writer_flush(false);
    append_chunk(type, data, bytes);
}

void writer_note(const char *key, const char *format, ...) {
    char value[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);

    struct notes notes = {0};
    notes_add(&notes, key, "%s", value);
    if (writer_lock()) {
        writer_notes(CHUNK_PROCESS, &notes);
        writer_unlock();
    }
}

bool writer_has_failed(void) {
    return state.failed;
}

void writer_own_thread(void) {
    thread.own = true;
}

bool writer_is_own_thread(void) {
    return thread.own;
}

uint32_t writer_thread_id(void) {
    if (!thread.id)
        thread.id = (uint32_t)syscall(SYS_gettid);
    return thread.id;
}

// The last word of a process that never started CUDA, and what NVTX added during the exit.
__attribute__((destructor)) static void flush_at_unload(void) {
    if (state.begun && writer_lock()) {
        writer_flush(state.complete);
        writer_unlock();
    }
}
