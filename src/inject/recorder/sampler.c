#include "inject/recorder/sampler.h"

#include "base/threads.h"
#include "base/util.h"
#include "inject/recorder/readable.h"
#include "inject/recorder/writer.h"

#include <semaphore.h>

// A shorter pause between two calls is the ordinary work of a framework.
static const int64_t min_quiet_ns = 200 * MICROSECOND_NS;
// The longer a thread has been quiet, the more seldom it is looked at. So a program that is idle
// for hours costs next to nothing, and each stall still gets at least this many samples.
enum { SAMPLES_OF_A_STALL = 32 };
static const int64_t min_period_ns = MILLISECOND_NS, max_period_ns = SECOND_NS;
// How late it may be noticed that an idle program has woken up.
static const int64_t max_sleep_ns = 50 * MILLISECOND_NS;

static struct sampled_thread *_Atomic threads;
static _Atomic int64_t opened_ns; // 0 while the window is closed
static sem_t opened;
static bool started;

void sampler_add(struct sampled_thread *thread) {
    thread->next = threads;
    threads = thread;
}

// The sample stands for all the time since the one before.
static void take_sample(struct sampled_thread *thread, int64_t from_ns, int64_t to_ns) {
    uint32_t stack = stacks_peek(thread->stack);
    thread->looked_ns = to_ns;
    if (!stack || !writer_lock())
        return;

    struct site site = {.kind = SITE_SAMPLE, .thread_id = thread->id};
    if (opened_ns && site.thread_id) {
        writer_attribute(ATTRIBUTE_STACK, stack);
        writer_span(&site, from_ns, to_ns, 0);
    }
    writer_unlock();
}

// Returns how soon the thread wants the next look.
static int64_t look_at(struct sampled_thread *thread, int64_t window_ns) {
    int64_t since_ns = thread->quiet_since_ns, time_ns = now_ns();
    if (!thread->id || !thread->stack)
        return max_period_ns;
    if (!since_ns)
        return min_period_ns;

    since_ns = MAX(since_ns, window_ns);
    int64_t quiet_ns = time_ns - since_ns, from_ns = MAX(since_ns, thread->looked_ns);
    int64_t period_ns = MIN(quiet_ns / SAMPLES_OF_A_STALL, max_period_ns);
    if (quiet_ns >= min_quiet_ns && time_ns - from_ns >= period_ns)
        take_sample(thread, from_ns, time_ns);
    return MAX(period_ns, min_period_ns);
}

static void *run(void *unused) {
    writer_own_thread();
    for (;;) {
        int64_t window_ns = opened_ns;
        if (!window_ns) {
            sem_wait(&opened);
            continue;
        }

        // A thread that has just made its first call may be about to stall.
        int64_t wait_ns = MIN((now_ns() - window_ns) / SAMPLES_OF_A_STALL, max_sleep_ns);
        for (struct sampled_thread *thread = threads; thread; thread = thread->next) {
            int64_t period_ns = look_at(thread, window_ns);
            wait_ns = MIN(wait_ns, period_ns);
        }
        sleep_ns(MAX(wait_ns, min_period_ns));
    }
    return unused;
}

void sampler_start(void) {
    if (started)
        return;

    started = copy_safely(&(char){0}, "", 1) && sem_init(&opened, 0, 0) == 0 &&
              thread_start_detached(run) == 0;
    if (!started)
        writer_note("problem", "its idle time has no lines, since the system refused a thread or "
                               "process_vm_readv");
}

void sampler_switch(bool on) {
    opened_ns = on ? now_ns() : 0;
    if (on && started)
        sem_post(&opened);
}
