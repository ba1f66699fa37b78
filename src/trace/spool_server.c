#include "trace/spool_server.h"

#include "base/containers.h"
#include "base/sockets.h"
#include "base/threads.h"
#include "trace/spool_request.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/random.h>

// How long a process may take from connecting to asking. The others wait meanwhile.
enum { PATIENCE_S = 2 };

static struct {
    char folder[PATH_MAX];
    uint64_t key[2];
    int listener;
} server;

static bool receive_request(int connection, struct spool_request *request) {
    socket_limit_wait(connection, PATIENCE_S);
    // A plain read discards any files that come with the message.
    if (TEMP_FAILURE_RETRY(read(connection, request, sizeof *request)) != sizeof *request)
        return false;

    // Unlike memcmp, this takes as long for a near miss as for any other.
    return !((request->key[0] ^ server.key[0]) | (request->key[1] ^ server.key[1]));
}

// The answer is an errno or 0, and the file if one was opened.
static void answer(int connection, const struct spool_request *request) {
    AUTO_DESCRIPTOR int file = -1;
    int error = spool_request_run(server.folder, request, &file);
    struct iovec piece = {.iov_base = &error, .iov_len = sizeof error};
    socket_send(connection, &piece, 1, &file, file >= 0 ? 1 : 0);
}

static void *serve(void *unused) {
    for (;;) {
        AUTO_DESCRIPTOR int connection = socket_accept(server.listener);
        struct spool_request request;
        if (connection < 0)
            sleep_ns(10 * MILLISECOND_NS); // as when the machine is out of descriptors
        else if (receive_request(connection, &request))
            answer(connection, &request);
    }
    return unused;
}

char *spool_server_start(const char *folder) {
    char name[SOCKET_NAME_BYTES];
    snprintf(server.folder, sizeof server.folder, "%s", folder);
    server.listener = socket_listen(name);

    if (server.listener < 0 || getrandom(server.key, sizeof server.key, 0) != sizeof server.key ||
        thread_start_detached(serve) != 0)
        return xstrdup("");

    return xasprintf("%" PRIx64 ":%" PRIx64 ":%x:%s", server.key[0], server.key[1], geteuid(),
                     name);
}
