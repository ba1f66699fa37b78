// From an instruction of a cubin to its place in the source, given nvcc's -lineinfo. Needs no GPU.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct source_place {
    const char *file; // the table's; NULL if the instruction has no line
    int line;
    uint64_t file_bytes; // when it was compiled; 0 if unknown
};

struct line_table;

// Any bytes may be given: what cannot be read has no lines.
struct line_table *line_table_read(const void *cubin, size_t bytes);
void line_table_free(struct line_table *table);

// An instruction that was inlined from a library's header, as atomicAdd is, counts for its caller.
struct source_place line_table_find(const struct line_table *table, const char *function,
                                    uint64_t offset);

// The same in two steps, for many instructions of one function. Its start is 0 if it has no lines.
uint64_t line_table_start(const struct line_table *table, const char *function);
struct source_place line_table_at(const struct line_table *table, uint64_t start, uint64_t offset);
