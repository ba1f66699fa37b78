#include "inject/buffers.h"

#include "base/util.h"
#include "inject/records.h"
#include "inject/writer.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

// A busy program always has an unfinished record in its newest buffer, so that buffer arrives only
// once it is full, and is lost if the process is killed. Its size therefore follows the program's
// pace, to hold about FILL_NS of work.
enum { LEAST_BYTES = 4 << 10, MOST_BYTES = 256 << 10, POOL_COUNT = 32, FILL_NS = 100000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *pool[POOL_COUNT];
static size_t pooled;
static _Atomic int lent;

static size_t next_size(void) {
    static _Thread_local int64_t asked_ns, bytes;
    int64_t elapsed_ns = now_ns() - asked_ns;
    asked_ns += elapsed_ns;
    bytes = MIN(bytes * FILL_NS / (elapsed_ns + 1), 4 * bytes) & -LEAST_BYTES;
    bytes = MIN(MAX(bytes, LEAST_BYTES), MOST_BYTES);
    return (size_t)bytes;
}

static void lend(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    int saved = errno;
    pthread_mutex_lock(&mutex);
    *buffer = pooled ? pool[--pooled] : NULL;
    pthread_mutex_unlock(&mutex);
    if (!*buffer)
        *buffer =
            mmap(NULL, MOST_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*buffer == MAP_FAILED)
        *buffer = NULL; // CUPTI then counts the records as dropped
    *bytes = *buffer ? next_size() : 0;
    *most_records = 0;
    lent += *buffer != NULL;
    errno = saved;
}

static void recycle(uint8_t *buffer, size_t bytes) {
    memset(buffer, 0, bytes);
    pthread_mutex_lock(&mutex);
    bool kept = pooled < POOL_COUNT;
    if (kept)
        pool[pooled++] = buffer;
    pthread_mutex_unlock(&mutex);
    if (!kept)
        munmap(buffer, MOST_BYTES);
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                      size_t valid_bytes) {
    (void)context, (void)stream;
    if (!buffer)
        return;
    if (writer_lock()) {
        CUpti_Activity *record = NULL;
        while (CUPTI(cuptiActivityGetNextRecord, buffer, valid_bytes, &record) == CUPTI_SUCCESS)
            records_write(record);
        writer_flush(false);
        writer_unlock();
    }
    recycle(buffer, bytes);
    lent--;
}

int buffers_register(void) {
    cupti_choose_fast_buffers();
    return CHECK_CUPTI(cuptiActivityRegisterCallbacks, lend, take_back);
}

bool buffers_flush(bool forced) {
    CUPTI(cuptiActivityFlushAll, forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    size_t dropped = 0;
    CUPTI(cuptiActivityGetNumDroppedRecords, NULL, 0, &dropped);
    if (dropped)
        writer_note("dropped", "%zu", dropped);
    return !lent;
}
