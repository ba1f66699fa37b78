// Where another thread is in its native code, read while it runs on.
#pragma once

#include <stdint.h>

// Writes the frames of a native_thread(), and gives the innermost; 0 if they cannot be told. They
// end in a function that led to the thread's last CUDA call, at the call that it is making now.
uint32_t native_peek(const void *thread);
