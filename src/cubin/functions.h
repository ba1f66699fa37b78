// Where a function's machine code lies in a cubin. Any bytes may be given.
#pragma once

#include "cubin/elf_file.h"

// A section holds one kernel or function, followed by any that were not inlined into it.
struct function_code {
    const char *owner;         // the symbol that the section is named after; points into the file
    const unsigned char *code; // all of the section
    size_t bytes;
    uint64_t start; // of the function that was asked for, in the section
};

// False if the cubin has no code for it.
bool function_code_find(const struct elf_file *file, const char *symbol,
                        struct function_code *found);
