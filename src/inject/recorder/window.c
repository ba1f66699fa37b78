#include "inject/recorder/window.h"

#include "base/util.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/window_sharing.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <errno.h>
#include <pthread.h>

static enum trigger trigger;
static struct time_limits limits = {.closes_ns = INT64_MAX};
static char range[512];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int open_ranges;       // this process holds the window while it has any
static int64_t held_since_ns; // since the first of them began
static _Atomic bool finished;
static bool applied; // the state that apply_change() last heard of
static void (*apply_change)(bool open);
static struct { _Atomic int64_t from_ns, to_ns; } recent[64]; // the last times that it was open
static size_t times_closed;
static char ranges_seen[320];

// The parent holds the window for the ranges that a child inherits.
static void after_fork(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    apply_change = NULL;
    open_ranges = 0;
    sharing_forget_follower();
}

__attribute__((constructor)) static void read_settings(void) {
    if (same_text(setting(SETTING_TRIGGER), "cudaProfilerApi"))
        trigger = TRIGGER_PROFILER_API;
    else if (same_text(setting(SETTING_TRIGGER), "nvtx"))
        trigger = TRIGGER_NVTX;
    snprintf(range, sizeof range, "%s", setting(SETTING_RANGE));

    limits = time_limits_from(strtoll(setting(SETTING_OPEN_NS), NULL, 10),
                              strtoll(setting(SETTING_LENGTH_NS), NULL, 10));
    pthread_atfork(NULL, NULL, after_fork);

    int saved = errno;
    if (trigger != TRIGGER_NONE)
        sharing_join();
    errno = saved;
}

enum trigger window_trigger(void) {
    return trigger;
}

bool window_is_open(void) {
    if ((trigger != TRIGGER_NONE && !sharing_is_held()) || writer_has_failed())
        return false;
    if (!limits.opens_ns)
        return true;
    int64_t time_ns = now_ns();
    return time_ns >= limits.opens_ns && time_ns < limits.closes_ns;
}

bool window_was_open(int64_t time_ns) {
    bool in_range = trigger == TRIGGER_NONE;
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        if (time_ns >= recent[i].from_ns && time_ns < recent[i].to_ns)
            in_range = true;
    return in_range && time_ns >= limits.opens_ns && time_ns < limits.closes_ns;
}

// The caller holds the mutex.
static void apply_state(void) {
    if (!apply_change || finished || applied == window_is_open())
        return;

    applied = !applied;
    if (applied) {
        recent[times_closed % COUNT_OF(recent)].from_ns = now_ns();
        recent[times_closed % COUNT_OF(recent)].to_ns = INT64_MAX;
    } else {
        recent[times_closed++ % COUNT_OF(recent)].to_ns = now_ns();
    }
    apply_change(applied);
}

static void update(void) {
    pthread_mutex_lock(&mutex);
    apply_state();
    pthread_mutex_unlock(&mutex);
}

void window_attach(void (*apply)(bool open)) {
    apply_change = apply;
    applied = false;
    update();
    if (trigger != TRIGGER_NONE)
        sharing_follow(update);
}

int64_t window_tick(void) {
    int64_t time_ns = now_ns();
    update();
    if (time_ns < limits.opens_ns)
        return limits.opens_ns;
    return time_ns < limits.closes_ns ? limits.closes_ns : INT64_MAX;
}

void window_begin_range(void) {
    int saved = errno;
    pthread_mutex_lock(&mutex);
    bool first = !finished && open_ranges++ == 0;
    bool opens = first && sharing_hold();
    if (first)
        held_since_ns = now_ns();
    apply_state();
    pthread_mutex_unlock(&mutex);

    if (opens)
        sharing_announce();
    errno = saved;
}

// The caller holds the mutex, and this unlocks it.
static void end_ranges_and_unlock(bool all) {
    int saved = errno;
    bool held = open_ranges > 0;
    open_ranges = all ? 0 : MAX(open_ranges - 1, 0);
    bool closes = held && !open_ranges && sharing_release(limits, held_since_ns);
    apply_state();
    pthread_mutex_unlock(&mutex);

    if (closes)
        sharing_announce();
    errno = saved;
}

// cudaProfilerStart does not nest, and ranges do.
void window_end_range(void) {
    pthread_mutex_lock(&mutex);
    end_ranges_and_unlock(trigger == TRIGGER_PROFILER_API);
}

// As a destructor, it serves the processes that never started CUDA.
__attribute__((destructor)) void window_finish(void) {
    if (trigger == TRIGGER_NONE || atomic_exchange(&finished, true))
        return;
    sharing_stop_following();

    // A thread that is stuck in CUPTI may hold the mutex for good.
    int64_t due_ns = clock_ns(CLOCK_REALTIME) + 200 * MILLISECOND_NS;
    if (pthread_mutex_timedlock(&mutex, &TIMESPEC(due_ns)) == 0)
        end_ranges_and_unlock(true);
}

// For the message that lists the ranges, should the wanted one never begin.
static void remember_range(const char *domain, const char *name) {
    char item[80];
    snprintf(item, sizeof item, " '%s:%.64s'", domain, name);
    pthread_mutex_lock(&mutex);
    size_t used = strlen(ranges_seen);
    if (!strstr(ranges_seen, item) && used + strlen(item) < sizeof ranges_seen)
        memcpy(ranges_seen + used, item, strlen(item) + 1);
    pthread_mutex_unlock(&mutex);
}

bool window_is_range(const char *domain, const char *name) {
    if (trigger != TRIGGER_NVTX)
        return false;
    if (!sharing_was_ever_held())
        remember_range(domain, name);

    // The setting is NAME or DOMAIN:NAME.
    if (same_text(range, name))
        return true;
    if (!starts_with(range, domain))
        return false;
    const char *rest = range + strlen(domain);
    return *rest == ':' && same_text(rest + 1, name);
}

void window_report(void) {
    if (trigger == TRIGGER_PROFILER_API && !sharing_was_ever_held())
        writer_note("problem", "it never called cudaProfilerStart, so nothing was recorded");
    if (trigger == TRIGGER_NVTX && !sharing_was_ever_held())
        writer_note("problem", "it never began the range '%s', so nothing was recorded; %s%s",
                    range, *ranges_seen ? "its ranges were" : "it had no ranges", ranges_seen);
}
