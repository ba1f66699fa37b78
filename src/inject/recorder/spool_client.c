#include "inject/recorder/spool_client.h"

#include "base/sockets.h"
#include "inject/recorder/settings.h"
#include "trace/recorder_settings.h"

#include <errno.h>
#include <limits.h>

enum { PATIENCE_S = 5 };

static char folder[PATH_MAX];
static struct {
    uint64_t key[2];
    uid_t user;
    char name[SOCKET_NAME_BYTES]; // empty if gpulap cannot be asked
} server;

static uint64_t take_number(char **text) {
    uint64_t number = strtoull(*text, text, 16);
    if (**text == ':')
        ++*text;
    return number;
}

void spool_client_read_settings(void) {
    snprintf(folder, sizeof folder, "%s", setting(SETTING_SPOOL));

    char *text = (char *)setting(SETTING_SERVER);
    server.key[0] = take_number(&text);
    server.key[1] = take_number(&text);
    server.user = (uid_t)take_number(&text);
    snprintf(server.name, sizeof server.name, "%s", text);
}

// Before the recorder's other constructors, which may need the spool.
__attribute__((constructor(200))) static void read_at_load(void) {
    spool_client_read_settings();
}

bool spool_client_has_folder(void) {
    return *folder;
}

// Returns `refusal` if gpulap does not answer.
static int ask_gpulap(struct spool_request *request, int *file, int refusal) {
    AUTO_DESCRIPTOR int connection = socket_connect(server.name);
    if (connection < 0)
        return errno == EMFILE || errno == ENFILE ? errno : refusal;
    // Once gpulap has ended, anybody can take its socket's name.
    if (!socket_peer_is(connection, server.user))
        return refusal;

    memcpy(request->key, server.key, sizeof server.key);
    struct iovec question = {.iov_base = request, .iov_len = sizeof *request};
    if (!socket_send(connection, &question, 1, NULL, 0))
        return refusal;

    int error, files[SOCKET_MAX_FILES];
    size_t file_count;
    struct iovec answer = {.iov_base = &error, .iov_len = sizeof error};
    socket_limit_wait(connection, PATIENCE_S);
    ssize_t bytes = socket_receive(connection, &answer, 1, files, &file_count);
    if (bytes < 0 && errno == EAGAIN)
        *server.name = '\0'; // a stopped gpulap may hold the program up only once
    if (bytes != sizeof error)
        return refusal;

    if (file_count)
        *file = files[0];
    else if (!error && request->action != SPOOL_RENAME)
        return EMFILE;
    return error;
}

int spool_client_run(struct spool_request *request, int *file) {
    int error = spool_request_run(folder, request, file);
    bool shut_out = error == EACCES || error == EPERM || error == ENOENT || error == EROFS;
    return shut_out && *server.name ? ask_gpulap(request, file, error) : error;
}
