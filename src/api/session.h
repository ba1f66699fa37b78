// What a libgpulap session holds. Its lock guards all of it but the engine, which benchmarks use
// one at a time, and is never held while a user's callback runs.
#pragma once

#include "gpulap.h"
#include "measure/engine.h"
#include "measure/series.h"
#include "measure/timings.h"

#include <pthread.h>
#include <sys/queue.h>

struct region {
    STAILQ_ENTRY(region) link;
    char *name;
    bool on_gpu;
    int64_t passes;
    double total_ns, min_ns, max_ns;
    struct series kept; // a fair choice of the passes, of bounded size
    unsigned short random[3];
};

struct event_pair {
    TAILQ_ENTRY(event_pair) link;
    struct region *region;
    CUevent start, end;
};

TAILQ_HEAD(event_pairs, event_pair);

struct gpulap {
    pthread_mutex_t lock;
    CUcontext context; // NULL until the GPU is first used
    struct engine *engine;
    struct timing_row *rows; // of benchmarks; the session owns their `kernel`
    size_t row_count;
    int group_count;
    STAILQ_HEAD(, region) regions;
    struct event_pairs pending, idle;
};

// Fails on a NULL session.
int session_check(const gpulap *lap);

// Makes sure that the session's context is current. Needs the lock.
int session_use_gpu(gpulap *lap);

// Keeps a copy of the row, for saving. Needs the lock.
int session_keep(gpulap *lap, struct timing_row row);

// `to` may be NULL.
void publish_timing(const struct timing *from, struct gpulap_timing *to);

// Waits for the spans that have ended, and takes them in. Needs the lock.
int regions_collect(gpulap *lap);
struct timing region_timing(struct region *region);
void regions_free(gpulap *lap);

static inline void unlock_variable(pthread_mutex_t **lock) {
    pthread_mutex_unlock(*lock);
}

// Holds a mutex until the end of the scope.
#define HOLD(mutex)                                                                                \
    __attribute__((cleanup(unlock_variable), unused)) pthread_mutex_t *held = (mutex);             \
    pthread_mutex_lock(held)
