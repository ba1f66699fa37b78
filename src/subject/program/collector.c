#include "subject/program/collector.h"

#include "base/containers.h"
#include "base/names.h"
#include "base/string_builder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

enum { LISTED_KERNELS = 40, LISTED_NAME_WIDTH = 150, MAX_ANNOUNCED = 8 };
enum { STOP_SLOT, LISTENER_SLOT, FIRST_CONNECTION_SLOT };

// What a connection is for, once it has been asked for a capture.
struct errand {
    struct capture *capture; // or NULL
    ptrdiff_t kernel;
    int64_t start_ns;
};

static bool is_picked_by(const char *pattern, const struct kernel_log *kernel) {
    return name_matches(pattern, kernel->name) || same_text(pattern, kernel->key);
}

static bool is_wanted(const struct collector *collector, const struct kernel_log *kernel) {
    FOR_EACH (pattern, collector->patterns)
        if (is_picked_by(*pattern, kernel))
            return true;
    return !collector->patterns;
}

static ptrdiff_t find_kernel(struct collector *collector, char *symbol) {
    if (shgeti(collector->kernels, symbol) < 0) {
        struct kernel_log kernel = {.key = symbol, .name = name_demangle(symbol)};
        kernel.wanted = is_wanted(collector, &kernel);
        shputs(collector->kernels, kernel);
        if (kernel.wanted)
            hmput(collector->places, key_of_symbol(symbol), shgeti(collector->kernels, symbol));
    }
    return shgeti(collector->kernels, symbol);
}

static void answer_offer(struct collector *collector, int connection, const struct message *message,
                         struct errand *errand) {
    *errand =
        (struct errand){.kernel = find_kernel(collector, message->data), .start_ns = now_ns()};
    struct kernel_log *kernel = &collector->kernels[errand->kernel];
    struct offer_answer answer = {.pace = OFFER_NEVER, .idle_limit_ns = collector->idle_limit_ns};
    if (kernel->wanted) {
        errand->capture = kernel_log_offer(kernel, &message->head.offer, &collector->budget);
        answer.capture = errand->capture != NULL;
        answer.pace = kernel->offered_launches < collector->budget.wanted_launch ? OFFER_EACH
                                                                                 : OFFER_MILESTONES;
    }
    channel_send(connection, &(struct message){.head = {.kind = MESSAGE_ANSWER, .answer = answer}});
}

static int receive_snapshot(struct message *message, struct capture *capture) {
    if (message->head.kind == MESSAGE_REFUSED)
        return fail(STATUS_INPUT, "%s", message->data);
    if (message->head.kind != MESSAGE_SNAPSHOT)
        return fail(STATUS_INPUT, "the program ended while it was being copied");
    if (message->file_count != SOCKET_MAX_FILES)
        return fail(STATUS_INPUT, "gpulap has too many files open; raise ulimit -n");

    AUTO_SNAPSHOT struct snapshot snapshot = {0};
    TRY(snapshot_read(message->files[0], &snapshot));
    capture->snapshot = xmemdup(&snapshot, sizeof snapshot, sizeof snapshot);
    capture->store_file = message->files[--message->file_count];
    snapshot = (struct snapshot){0};
    return STATUS_OK;
}

static void finish_errand(struct collector *collector, struct message *message,
                          const struct errand *errand) {
    struct kernel_log *kernel = &collector->kernels[errand->kernel];
    int64_t wanted = collector->budget.wanted_launch;
    bool had_one = kernel_log_choose(kernel, wanted);
    int status = receive_snapshot(message, errand->capture);
    kernel_log_settle(kernel, errand->capture, status ? failure_message() : NULL,
                      now_ns() - errand->start_ns, &collector->budget);

    if (had_one || !kernel_log_choose(kernel, wanted) || !collector->notice ||
        collector->announced++ >= MAX_ANNOUNCED)
        return;
    AUTO_FREE char *name = name_brief(kernel->name, 60);
    collector->notice("captured %s%s", name,
                      collector->announced == MAX_ANNOUNCED ? "; any others are not listed" : "");
}

static void take_times(struct collector *collector, const struct message *message) {
    const struct launch_time *times = (const void *)message->data;
    for (size_t i = 0; i < message->bytes / sizeof *times; i++) {
        ptrdiff_t place = hmgeti(collector->places, times[i].symbol_key);
        if (place < 0)
            continue;
        kernel_log_time(&collector->kernels[collector->places[place].value], &times[i]);
        collector->budget.kernels_ns += times[i].duration_ns;
    }
}

// False once the connection has served its purpose.
static bool converse(struct collector *collector, int connection, struct errand *errand) {
    AUTO_MESSAGE struct message message = channel_receive(connection);
    if (errand->capture) {
        finish_errand(collector, &message, errand);
    } else if (message.head.kind == MESSAGE_BROKEN && !collector->trouble) {
        collector->trouble = xstrdup(message.data);
    } else if (message.head.kind == MESSAGE_TIMES) {
        take_times(collector, &message);
    } else if (message.head.kind == MESSAGE_OFFER) {
        answer_offer(collector, connection, &message, errand);
        return errand->capture != NULL;
    }
    return false;
}

// One process may wait for its GPU while another, on which that work depends, has a question. When
// it is told to stop, it first reads what has been sent, but waits for nothing more.
static void *serve(void *argument) {
    struct collector *collector = argument;
    AUTO_ARRAY struct pollfd *slots = NULL;
    AUTO_ARRAY struct errand *errands = NULL;
    arrput(slots, ((struct pollfd){.fd = collector->stop[0], .events = POLLIN}));
    arrput(slots, ((struct pollfd){.fd = collector->listener, .events = POLLIN}));
    arrsetlen(errands, FIRST_CONNECTION_SLOT);

    for (bool stopping = false; !stopping || arrlen(slots) > FIRST_CONNECTION_SLOT;) {
        if (poll(slots, arrlenu(slots), -1) < 0)
            continue;
        stopping = slots[STOP_SLOT].revents;
        for (ptrdiff_t i = arrlen(slots); i-- > FIRST_CONNECTION_SLOT;) {
            if (stopping)
                fcntl(slots[i].fd, F_SETFL, O_NONBLOCK);
            if ((!stopping && !slots[i].revents) || converse(collector, slots[i].fd, &errands[i]))
                continue;
            close(slots[i].fd);
            arrdelswap(slots, i);
            arrdelswap(errands, i);
        }

        int connection = slots[LISTENER_SLOT].revents ? channel_accept(collector->listener) : -1;
        if (connection >= 0) {
            arrput(slots, ((struct pollfd){.fd = connection, .events = POLLIN}));
            arrput(errands, (struct errand){0});
        }
    }
    return NULL;
}

int collector_start(struct collector *collector) {
    sh_new_strdup(collector->kernels);
    collector->budget.start_ns = now_ns();
    collector->listener = socket_listen(collector->channel);
    if (collector->listener < 0 || pipe2(collector->stop, O_CLOEXEC) != 0 ||
        (errno = pthread_create(&collector->thread, NULL, serve, collector)))
        return fail(STATUS_INPUT, "cannot listen for the program: %s", strerror(errno));
    return STATUS_OK;
}

void collector_stop(struct collector *collector) {
    close(collector->stop[1]);
    pthread_join(collector->thread, NULL);
    close(collector->stop[0]);
    close(collector->listener);
}

void collector_clear(struct collector *collector) {
    for (ptrdiff_t i = 0; i < shlen(collector->kernels); i++)
        kernel_log_clear(&collector->kernels[i]);
    shfree(collector->kernels);
    hmfree(collector->places);
    free(collector->trouble);
    collector->trouble = NULL;
}

static int never_launched(const struct collector *collector, const char *pattern) {
    ptrdiff_t count = shlen(collector->kernels);
    AUTO_STRING_LIST struct string_list list = {.separator = "\n  ", .max_listed = LISTED_KERNELS};
    for (ptrdiff_t i = 0; i < count; i++) {
        AUTO_FREE char *name = name_shorten(collector->kernels[i].name, LISTED_NAME_WIDTH);
        string_list_add(&list, name);
    }
    return fail(STATUS_INPUT, "the program never launched '%s'. It launched %td kernel%s:\n  %s",
                pattern, count, plural(count), string_list_text(&list));
}

// NULL stands for any kernel.
static int check_pattern(const struct collector *collector, const char *pattern) {
    const struct kernel_log *busiest = NULL;
    for (ptrdiff_t i = 0; i < shlen(collector->kernels); i++) {
        const struct kernel_log *kernel = &collector->kernels[i];
        if ((!pattern || is_picked_by(pattern, kernel)) &&
            (!busiest || kernel->offered_launches > busiest->offered_launches))
            busiest = kernel;
    }
    if (!busiest)
        return never_launched(collector, pattern);

    int64_t wanted = collector->budget.wanted_launch, launches = busiest->offered_launches;
    if (launches >= wanted)
        return STATUS_OK;
    AUTO_FREE char *name = name_shorten(busiest->name, LISTED_NAME_WIDTH);
    return fail(STATUS_INPUT,
                "there is no launch %" PRId64 ": the program launched %s only %" PRId64 " time%s",
                wanted, name, launches, plural(launches));
}

int collector_check(const struct collector *collector) {
    if (!shlen(collector->kernels) && collector->trouble)
        return fail(STATUS_NO_GPU, "cannot watch the program: %s", collector->trouble);
    if (!shlen(collector->kernels))
        return fail(STATUS_INPUT, "the program launched no kernel");
    FOR_EACH (pattern, collector->patterns)
        TRY(check_pattern(collector, *pattern));
    return collector->patterns ? STATUS_OK : check_pattern(collector, NULL);
}
