// Reads CPython's table from a function's instructions to its lines. Python has a call for that,
// but it trusts the table, and one that was copied from a running thread may hold anything. The
// recorder uses this, so it needs nothing but libc.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_lines {
    int minor; // of Python 3, from 9 on
    int first_line;
    const uint8_t *table;
    size_t bytes;
};

// For the instruction at this offset, in bytes. 0 or less if it has no line.
int python_line_at(const struct python_lines *lines, int offset);
