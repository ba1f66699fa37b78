// Threads of gpulap's own inside a user's program.
#pragma once

#include <pthread.h>
#include <signal.h>

// Like pthread_create, but the thread takes no signals: those must go to the program's threads.
static inline int thread_start_with_signals_blocked(pthread_t *thread, void *(*run)(void *),
                                                    void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

// The same, for a thread that nobody waits for.
static inline int thread_start_detached(void *(*run)(void *)) {
    pthread_t thread;
    int error = thread_start_with_signals_blocked(&thread, run, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}
