#include "inject/recorder/flusher.h"

#include "base/threads.h"
#include "base/util.h"
#include "inject/recorder/buffers.h"
#include "inject/recorder/calls.h"
#include "inject/recorder/memory_log.h"
#include "inject/recorder/sampler.h"
#include "inject/recorder/window.h"
#include "inject/recorder/writer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static const int64_t period_ns = 250 * MILLISECOND_NS;
// How long work that is still on the GPU may delay the end of the process.
static const int64_t patience_ns = 200 * MILLISECOND_NS;

static _Atomic pid_t owner; // the process in which the thread runs; 0 if it has ended
static sem_t wake;

// Signal handlers ask for drains, so there can be no lock. A caller takes the next number from
// `asked`, and waits until `answered` has caught up with it.
static _Atomic int asked, answered;
static _Atomic int fatal_signal; // to raise after the drain
static _Atomic bool ending;      // the drain is the last

static void write_gathered(void) {
    if (writer_lock()) {
        calls_collect();
        memory_log_collect();
        writer_flush(false);
        writer_unlock();
    }
}

static bool flush(bool forced) {
    write_gathered(); // first too, since CUPTI may have to wait for a lock that a stuck call holds
    bool complete = buffers_flush(forced);
    write_gathered();
    return complete;
}

static void drain(bool last) {
    if (last)
        sampler_switch(false);

    int64_t end_ns = now_ns() + patience_ns;
    bool complete = flush(false);
    while (!complete && now_ns() < end_ns) {
        sleep_ns(MILLISECOND_NS);
        complete = flush(false);
    }

    if (last && !complete)
        flush(true);
    if (last)
        window_report();
    if (writer_lock()) {
        writer_flush(complete || last);
        writer_unlock();
    }
    if (last)
        window_finish();
}

// Sleeps until it is woken, the next flush is due, or the window opens or closes.
static void wait_for_work(int64_t flush_ns) {
    int64_t tick_ns = window_tick();
    int64_t wait_ns = MIN(flush_ns, tick_ns) - now_ns();
    int64_t due_ns = clock_ns(CLOCK_REALTIME) + wait_ns; // the semaphore's clock
    sem_timedwait(&wake, &TIMESPEC(due_ns));
}

static void *run(void *unused) {
    writer_own_thread();
    int64_t flush_ns = now_ns() + period_ns;
    for (;;) {
        wait_for_work(flush_ns);
        int request = asked, number = fatal_signal;
        bool last = ending;

        if (request == answered && now_ns() < flush_ns) {
            write_gathered();
            continue;
        }
        if (request == answered) {
            flush(false);
            flush_ns = now_ns() + period_ns;
            continue;
        }

        drain(last);
        if (number) {
            signal(number, SIG_DFL);
            kill(owner, number);
        }

        // After the last flush CUPTI is torn down, and must be left alone. But a signal that came
        // during the drain needs another round to be raised.
        if (last && number == fatal_signal) {
            owner = 0;
            return unused;
        }
        answered = request;
    }
}

void flusher_start(void) {
    owner = getpid();
    ending = false;
    answered = asked;
    if (sem_init(&wake, 0, 0) != 0 || thread_start_detached(run) != 0)
        owner = 0;
}

bool flusher_is_here(void) {
    return owner == getpid();
}

void flusher_nudge(void) {
    sem_post(&wake);
}

void flusher_drain(bool last, int signal, int64_t limit_ns) {
    if (!flusher_is_here() || writer_is_own_thread())
        return;

    int saved = errno;
    if (signal)
        fatal_signal = signal;
    if (last)
        ending = true;
    int request = ++asked;
    sem_post(&wake);

    int64_t end_ns = now_ns() + limit_ns;
    while (owner && answered < request && now_ns() < end_ns)
        sleep_ns(100 * MICROSECOND_NS);
    errno = saved;
}

void flusher_give_up(void) {
    if (flusher_is_here() && writer_lock()) {
        buffers_rescue();
        calls_collect();
        memory_log_collect();
        writer_flush(false);
        writer_unlock();
    }
}
