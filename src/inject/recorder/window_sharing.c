#include "inject/recorder/window_sharing.h"

#include "base/sockets.h"
#include "base/threads.h"
#include "inject/recorder/spool_client.h"
#include "inject/recorder/writer.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// How long a change waits for a follower that may be dead or stopped. It is not waited for again
// until it has shown life.
static const int64_t patience_ns = 500 * MILLISECOND_NS;
// A process can be killed between a change and the call that wakes the others.
static const int64_t poll_ns = 100 * MILLISECOND_NS;

static struct shared_window private_window, *window = &private_window;
static _Atomic uint32_t *_Atomic own_slot; // in window->followed, or NULL
static void (*follow_change)(void);

void sharing_join(void) {
    struct spool_request request = {.action = SPOOL_SHARE};
    shared_window_name(request.name);
    AUTO_DESCRIPTOR int file = -1;
    if (!spool_client_has_folder() || spool_client_run(&request, &file))
        return;

    void *memory = mmap(NULL, sizeof *window, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory != MAP_FAILED)
        window = memory;
}

bool sharing_is_held(void) {
    return window->holders;
}

bool sharing_was_ever_held(void) {
    return window->opened_ns;
}

bool sharing_hold(void) {
    bool opens = window->holders++ == 0;
    if (opens)
        window->opened_ns = now_ns();
    return opens;
}

bool sharing_release(struct time_limits limits, int64_t held_since_ns) {
    shared_window_add(window, limits, held_since_ns, now_ns());
    return --window->holders == 0;
}

static void wait_for(_Atomic uint32_t *slot, uint32_t change, int64_t deadline_ns) {
    for (uint32_t followed; (followed = *slot) && followed <= change;) {
        // Through libc, `-t osrt` would take this sleep for the program's.
        if (now_ns() < deadline_ns)
            syscall(SYS_nanosleep, &TIMESPEC(20 * MICROSECOND_NS), NULL);
        else
            atomic_compare_exchange_strong(slot, &followed, 0);
    }
}

void sharing_announce(void) {
    uint32_t change = ++window->changes;
    syscall(SYS_futex, &window->changes, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);

    int64_t deadline_ns = now_ns() + patience_ns;
    uint32_t count = window->follower_count;
    for (uint32_t i = 0; i < MIN(count, MAX_FOLLOWERS); i++)
        if (&window->followed[i] != own_slot)
            wait_for(&window->followed[i], change, deadline_ns);
}

// Returns how many changes that has carried out.
static uint32_t catch_up(void) {
    uint32_t changes = window->changes;
    follow_change();

    _Atomic uint32_t *slot = own_slot;
    if (slot)
        *slot = changes + 1;
    return changes;
}

static void *run(void *unused) {
    writer_own_thread();
    for (;;) {
        uint32_t changes = catch_up();
        syscall(SYS_futex, &window->changes, FUTEX_WAIT, changes, &TIMESPEC(poll_ns), NULL, 0);
    }
    return unused;
}

void sharing_follow(void (*follow)(void)) {
    // A process beyond the last slot follows too, but nobody waits for it.
    uint32_t index = window->follower_count++;
    if (index < MAX_FOLLOWERS)
        own_slot = &window->followed[index];
    follow_change = follow;
    catch_up(); // so that changes wait for this process from now on

    if (thread_start_detached(run) != 0)
        sharing_stop_following();
}

void sharing_stop_following(void) {
    _Atomic uint32_t *slot = atomic_exchange(&own_slot, NULL);
    if (slot)
        *slot = 0;
}

void sharing_forget_follower(void) {
    own_slot = NULL;
}
