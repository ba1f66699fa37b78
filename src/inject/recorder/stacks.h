// The call stack of the present thread, as the number of its innermost frame in the trace. A stack
// that has been seen before costs only a walk over its frames and one look-up.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Reads the setting, and hooks into what the process has loaded. False if stacks stay off.
bool stacks_start(void);
void stacks_stop(void);
// For a new spool.
void stacks_forget(void);

// 0 if there is none. Keeps errno. It may take the writer's lock.
uint32_t stacks_current(void);

// What another thread needs to read this one's stack; NULL if it has none.
const void *stacks_thread(void);
// That stack as it is now, without operators; 0 if that cannot be told. The thread may have ended.
// Only the sampler may call this.
uint32_t stacks_peek(const void *thread);
