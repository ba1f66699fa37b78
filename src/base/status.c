#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Room for a screenful of compiler diagnostics.
enum { MESSAGE_BYTES = 8192 };

static _Thread_local char message[MESSAGE_BYTES];

void set_failure(const char *format, ...) {
    char next[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next, sizeof next, format, arguments);
    va_end(arguments);
    memcpy(message, next, strlen(next) + 1);
}

void clear_failure(void) {
    message[0] = '\0';
}

const char *failure_message(void) {
    return message;
}
