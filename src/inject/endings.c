#include "inject/endings.h"

#include "base/util.h"
#include "inject/flusher.h"
#include "inject/imports.h"

#include <signal.h>
#include <unistd.h>

static const int64_t long_wait_ns = 10 * SECOND_NS, short_wait_ns = 700 * MILLISECOND_NS;

static const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU};
static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static timer_t watchdog;
static bool has_watchdog;

static bool is_handled_by(int number, void (*handler)(int)) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == handler;
}

// A handler that replaced ours may call it too, and then the program decides what follows.
static bool take_default_action(int number, void (*handler)(int)) {
    if (is_handled_by(number, handler))
        return signal(number, SIG_DFL) != SIG_ERR;
    flusher_drain(false, 0, short_wait_ns);
    return false;
}

static void on_request(int number) {
    if (!take_default_action(number, on_request))
        return;
    // The interrupted code may hold a lock that the flush needs. If the wait runs out, it goes on
    // until the flusher ends the process, or the watchdog does.
    if (has_watchdog && flusher_is_here()) {
        timer_settime(watchdog, 0, &(struct itimerspec){.it_value = {.tv_sec = 5}}, NULL);
        flusher_drain(true, number, short_wait_ns);
    }
    if (!has_watchdog || !flusher_is_here())
        raise(number);
}

static void on_crash(int number) {
    if (!take_default_action(number, on_crash))
        return;
    flusher_drain(true, 0, short_wait_ns);
    raise(number);
}

static void watch_signals(const int *numbers, size_t count, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    for (size_t i = 0; i < count; i++)
        if (is_handled_by(numbers[i], SIG_DFL))
            sigaction(numbers[i], &action, NULL);
}

static void at_exit(void) {
    flusher_drain(true, 0, long_wait_ns);
}

// Python's forked workers end this way.
static void before_quick_exit(int code) {
    flusher_drain(true, 0, 3 * short_wait_ns);
    _exit(code);
}

// Many handlers end by restoring the default action and signalling themselves, as Python's does.
static void before_own_signal(int number) {
    if ((number == SIGINT || number == SIGTERM) && is_handled_by(number, SIG_DFL))
        flusher_drain(true, 0, 3 * short_wait_ns);
}

static int before_kill(pid_t pid, int number) {
    if (pid == getpid())
        before_own_signal(number);
    return kill(pid, number);
}

static int before_raise(int number) {
    before_own_signal(number);
    return raise(number);
}

// An exec may fail, so it leaves the recorder running.
static int before_execve(const char *path, char *const argv[], char *const variables[]) {
    flusher_drain(false, 0, short_wait_ns);
    return execve(path, argv, variables);
}

static int before_execv(const char *path, char *const argv[]) {
    return before_execve(path, argv, environ);
}

static int before_execvp(const char *file, char *const argv[]) {
    flusher_drain(false, 0, short_wait_ns);
    return execvp(file, argv);
}

void endings_watch(void) {
    static const struct import imports[] = {
        {"_exit", before_quick_exit}, {"_Exit", before_quick_exit}, {"kill", before_kill},
        {"execve", before_execve},    {"execv", before_execv},      {"execvp", before_execvp},
        {"raise", before_raise},
    };
    atexit(at_exit);
    at_quick_exit(at_exit);
    imports_redirect(imports, COUNT_OF(imports));
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    has_watchdog = timer_create(CLOCK_MONOTONIC, &event, &watchdog) == 0;
    watch_signals(requests, COUNT_OF(requests), on_request);
    watch_signals(crashes, COUNT_OF(crashes), on_crash);
}
