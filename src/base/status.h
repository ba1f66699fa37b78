// The one way to report an error: return a status and leave a message for this thread.
#pragma once

// The values are the command's exit codes.
enum status {
    STATUS_OK = 0,
    STATUS_SUBJECT = 1, // the user's kernel is wrong or has failed
    STATUS_INPUT = 2,   // bad usage or input
    STATUS_NO_GPU = 3,  // no usable GPU, driver or toolkit
};

// The arguments may include failure_message(), to put a cause in its context.
void set_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
void clear_failure(void);
// Valid until this thread's next failure; empty if there was none.
const char *failure_message(void);

#define fail(status, ...) (set_failure(__VA_ARGS__), (status))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_status = (call);                                                                   \
        if (try_status)                                                                            \
            return try_status;                                                                     \
    } while (0)
