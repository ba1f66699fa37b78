// Makes room for more code in a cubin that cubin_read() has accepted.
#pragma once

#include "cubin/elf_file.h"

// Whether the tables that have to change lie within the file.
bool elf_can_grow(const struct elf_file *file, const struct elf_section *symbols);

// Lengthens the code's section, and the function that starts it, by bytes that the caller then
// fills. All that lies behind moves along, and the image is reallocated. It uses only the sections'
// headers and indices.
void elf_grow_code(unsigned char **image, size_t *bytes, const struct elf_section *code,
                   const struct elf_section *symbols, size_t added);
