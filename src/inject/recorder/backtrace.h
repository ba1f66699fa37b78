// The addresses of the calls that this thread is inside. The code needs no frame pointers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Of a deeper stack, the innermost frames are kept.
enum { MAX_NATIVE_FRAMES = 256 };

struct backtrace {
    // Changes when a library is loaded or unloaded, after which an address may mean other code.
    uint64_t generation;
    size_t count;
    uintptr_t addresses[MAX_NATIVE_FRAMES]; // innermost first; each lies within its instruction
    uintptr_t slots[MAX_NATIVE_FRAMES];     // where on the stack each is kept; 0 if unknown
};

// Keeps errno. It takes a lock of the dynamic loader's. From a signal handler that interrupted this
// same function, it gives no frames.
void backtrace_take(struct backtrace *trace);

// Calls the function while no library can be loaded or unloaded, unless one has been since that
// generation.
void backtrace_with_code(uint64_t generation, void (*use)(void *argument), void *argument);
