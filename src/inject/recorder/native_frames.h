// This thread's frames of machine code, each as a module and an address in it. gpulap finds their
// names and lines when it reads the spool.
#pragma once

#include "inject/recorder/backtrace.h"

#include <time.h>

// 0 if the thread has no frames.
uint64_t native_hash(void);
// Gives the innermost frame's number. Takes the writer's lock itself.
uint32_t native_write_frames(void);
// For a new spool.
void native_forget(void);

// The rest is for reading the frames from another thread.

struct native_thread {
    clockid_t cpu_clock;
    struct backtrace last; // that native_hash() took
};

// This thread's.
const void *native_thread(void);
// Writes the frames from the outermost to this one, and gives it.
uint32_t native_write_outer_frames(const struct backtrace *trace, size_t innermost);
