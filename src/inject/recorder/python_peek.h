// Another thread's Python frames, read while it runs on. Anything may be freed at any moment, so
// every object is copied by the kernel, which refuses a bad address where a load would crash.
#pragma once

#include <stdint.h>

// For a new spool.
void python_peek_forget(void);

// Writes the frames of a python_thread(), and gives the innermost; 0 if there are none, or they
// changed too fast. Only one thread may call this. It takes the writer's lock.
uint32_t python_peek(const void *thread);
