// A thread that moves finished records to the disk, now and then and when the process is about to
// end. CUPTI's flush is not safe in a signal handler, so the handlers leave it to this thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Also after a last drain, which has ended the thread.
void flusher_start(void);
// False in a forked child, which has no such thread and cannot use CUDA.
bool flusher_is_here(void);

// Asks, without waiting, for the calls that threads have gathered to be collected.
void flusher_nudge(void);

// Asks for all that has finished, and waits for it up to `limit_ns`. With `last`, the process is
// surely ending, and unfinished records are taken too. A `signal` other than 0 is then raised,
// even if the wait ran out. Safe in a signal handler.
void flusher_drain(bool last, int signal, int64_t limit_ns);
// If the last drain has not finished, saves what can be saved without it. A launch that waits for a
// full queue holds a lock that every flush needs, and behind an endless kernel it holds it for
// good.
void flusher_give_up(void);
