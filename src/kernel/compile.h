// Users' source files through nvcc, and a cache of what it made.
#pragma once

#include "kernel/cubin.h"

// All lists are stb_ds arrays that the caller owns.
struct compile_options {
    const char *architecture; // "sm_90"
    const char **include_folders;
    const char **flags;
    const char **defines; // NAME or NAME=VALUE; each overrides the file's own definition
};

// One compiled file. Owns all that it points to.
struct build {
    struct cubin cubin; // with line information that names the user's own files
    char **instances;   // the symbol of each template instance that was asked for
    int toolkit;        // nvcc's release, as 1000 × major + 10 × minor
};

// Compiles a .cu, .cuh or .ptx file as it is, or reads a .cubin. `instances` is an stb_ds array of
// names such as "gemm<64, 64>" to instantiate, or NULL. A compile error is STATUS_INPUT, with
// nvcc's message at the user's line. Threads may call it at once.
int compile_file(const char *path, const struct compile_options *options, const char **instances,
                 struct build *build);
void build_clear(struct build *build);
