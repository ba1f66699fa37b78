// What a trace may say of a source file. Traces are shared, and folders often name their owners.
// This needs nothing but libc and allocates nothing, so code in users' processes can use it too.
#pragma once

#include <stdbool.h>

struct source_path {
    const char *shown; // the end of the path that was given
    bool installed;    // it is part of an installed package, or of the system
};

// A file is shown from its package's folder, or else from `working_folder`, which may be NULL, or
// else by its name alone. A relative path that stays inside its folder is kept.
struct source_path source_path_of(const char *path, const char *working_folder);

// Whether a path, as a compiler spells it, is that of one of its own or the CUDA toolkit's headers.
bool source_is_system_header(const char *path);

// Whether a Python function was made up as the program ran, by Python or by torch.compile. What is
// typed at a prompt has no file either, but is the user's. So is a program that was given to
// `python -c`, whose "file" is also that of any code from exec().
bool source_is_generated(const char *path, const char *function, bool runs_command);
