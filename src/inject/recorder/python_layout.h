// Where CPython keeps what a stack walk needs, in bytes. None of this is public, so it is checked
// against the running interpreter before it is trusted.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_layout {
    int minor; // of Python 3

    // In a thread's state: its innermost frame. For some versions that is a further pointer away.
    int top, top_within; // the latter is -1 if it is not

    // In a frame. `place` holds the index of its instruction if `index_bytes` is not 0, and
    // otherwise that instruction's address. An `owner` of FIRST_SHIM_OWNER or more marks the
    // interpreter's own frames; it is 0 where there are none.
    int previous, code, place, index_bytes, owner;

    // In a code object. Its table of `lines` comes after all but its instructions.
    int instructions, file, name, first_line, lines;

    // In a string: where its characters start if all are ASCII, and otherwise.
    int ascii_text, other_text;
};

enum { FIRST_SHIM_OWNER = 3 };
// These are the same in all versions. A length is that of a string or of bytes.
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, STRING_STATE = 32, BYTES_DATA = 32 };

// clang-format off
static const struct python_layout PYTHON_LAYOUTS[] = {
    //     top within previous code place index owner instructions file name first lines ascii other
    {  9,   24,    -1,      24,  32,  104,    1,    0,           0, 104, 112,   40,  120,   48, 72},
    { 10,   24,    -1,      24,  32,   96,    2,    0,           0, 104, 112,   40,  120,   48, 72},
    { 11,   56,     8,      48,  32,   56,    0,    0,         184, 112, 128,   72,  136,   48, 72},
    { 12,   56,     0,       8,   0,   56,    0,   70,         192, 112, 128,   68,  136,   40, 56},
    { 13,   72,    -1,       8,   0,   56,    0,   70,         200, 112, 128,   68,  136,   40, 56},
    { 14,   72,    -1,       8,   0,   56,    0,   74,         208, 112, 128,   68,  136,   40, 56},
};
// clang-format on

// What follows reads only the object that it is given, so that may also be a copy.

static inline const char *pointer_at(const char *object, int offset) {
    return *(const char *const *)(object + offset);
}

static inline size_t length_of(const char *object) {
    return *(const size_t *)(object + OBJECT_LENGTH);
}

// NULL for one of the interpreter's own frames. From 3.14 on, the low bit of the pointer is a tag.
static inline const char *code_of(const struct python_layout *layout, const char *frame) {
    if (layout->owner && frame[layout->owner] >= FIRST_SHIM_OWNER)
        return NULL;
    return (const char *)((uintptr_t)pointer_at(frame, layout->code) & ~(uintptr_t)1);
}

// Of the instruction that the frame is at, in bytes.
static inline int offset_of(const struct python_layout *layout, const char *frame) {
    if (layout->index_bytes)
        return *(const int *)(frame + layout->place) * layout->index_bytes;
    uintptr_t first = (uintptr_t)code_of(layout, frame) + (uintptr_t)layout->instructions;
    return (int)((uintptr_t)pointer_at(frame, layout->place) - first);
}

// A code object may be freed and another made in its place, which its texts then give away.
static inline uint64_t identity_of(const struct python_layout *layout, const char *code) {
    return (uint64_t)pointer_at(code, layout->file) << 20 ^
           (uint64_t)pointer_at(code, layout->name);
}

// Where in a string its characters start, and the bytes of each.
struct string_shape {
    int start;
    size_t width; // 0 if they lie elsewhere, as for a class derived from str
};

static inline struct string_shape shape_of(const struct python_layout *layout, const char *string) {
    enum { KIND_SHIFT = 2, KIND_MASK = 7, COMPACT = 1 << 5, ASCII = 1 << 6 };
    unsigned state = *(const unsigned char *)(string + STRING_STATE);
    size_t width = state >> KIND_SHIFT & KIND_MASK;
    return (struct string_shape){.start = state & ASCII ? layout->ascii_text : layout->other_text,
                                 .width = state & COMPACT && width <= 4 ? width : 0};
}
