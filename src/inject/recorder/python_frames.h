// This thread's Python frames, read without the GIL. That is safe since the thread is in C code, so
// its frames stand still, and they keep their code objects alive.
#pragma once

#include "inject/recorder/python_layout.h"

#include <stdbool.h>

// Of a deeper stack, the innermost frames are kept.
enum { MAX_PYTHON_FRAMES = 256 };

// Whether the process has a Python. If its version is not known here, a note says so, and it never
// has any frames.
bool python_start(void);

// 0 if the thread has no frames.
uint64_t python_hash(void);
// Gives the innermost frame's number. Takes the writer's lock itself.
uint32_t python_write_frames(void);

// The rest is for reading the frames from another thread.

// This thread's state in the interpreter; NULL if it has none.
const void *python_thread(void);
// NULL until some thread's own frames have borne it out.
const struct python_layout *python_trusted_layout(void);

struct python_place {
    const char *file, *name; // Python's strings, or copies of them
    int line;
};

// Needs the writer's lock. Gives the new frame, or `parent` if the place has no line.
uint32_t python_write_place(const struct python_layout *layout, struct python_place place,
                            uint32_t parent);
