#include "inject/recorder/python_peek.h"

#include "base/util.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/python_frames.h"
#include "inject/recorder/readable.h"
#include "inject/recorder/writer.h"
#include "trace/python_lines.h"

#include <dlfcn.h>

enum { MAX_HEAD_BYTES = 160, MAX_CHARACTERS = 1024 };

// The start of a frame or of a code object, with all of the fields that are needed.
struct object_head {
    _Alignas(void *) char bytes[MAX_HEAD_BYTES];
};

struct string_copy {
    _Alignas(void *) char bytes[MAX_HEAD_BYTES + 4 * MAX_CHARACTERS];
};

struct stack_copy {
    size_t count;
    struct frame_copy {
        const char *code;
        int offset;
    } frames[MAX_PYTHON_FRAMES]; // innermost first
};

static const struct python_layout *layout;
static const char *code_type, *string_type, *bytes_type;
static struct id_cache known_frames; // by their parent, code and instruction

static void find_types(void) {
    code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    string_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type");
    bytes_type = dlsym(RTLD_DEFAULT, "PyBytes_Type");
}

void python_peek_forget(void) {
    id_cache_clear(&known_frames);
}

static bool copy_object(char *to, const char *from, size_t bytes, const char *type) {
    return copy_safely(to, from, bytes) && pointer_at(to, OBJECT_TYPE) == type;
}

static bool copy_code(struct object_head *head, const char *code) {
    return copy_object(head->bytes, code, (size_t)layout->lines + sizeof(void *), code_type);
}

static bool copy_string(struct string_copy *to, const char *string) {
    if (!copy_object(to->bytes, string, (size_t)layout->ascii_text, string_type))
        return false;

    struct string_shape shape = shape_of(layout, to->bytes);
    size_t length = MIN(length_of(to->bytes), MAX_CHARACTERS);
    memcpy(to->bytes + OBJECT_LENGTH, &length, sizeof length);
    return copy_safely(to->bytes + shape.start, string + shape.start, length * shape.width);
}

// Of a longer table than there is room for, the later instructions have no line.
static int line_of(const struct object_head *code, int offset) {
    static uint8_t table[MIB];
    struct object_head head;
    const char *object = pointer_at(code->bytes, layout->lines);
    if (!copy_object(head.bytes, object, BYTES_DATA, bytes_type))
        return -1;

    struct python_lines lines = {.minor = layout->minor,
                                 .first_line = *(const int *)(code->bytes + layout->first_line),
                                 .table = table,
                                 .bytes = MIN(length_of(head.bytes), sizeof table)};
    return copy_safely(table, object + BYTES_DATA, lines.bytes) ? python_line_at(&lines, offset)
                                                                : -1;
}

static bool copy_stack(struct stack_copy *stack, const char *thread) {
    const char *frame;
    if (!copy_safely(&frame, thread + layout->top, sizeof frame))
        return false;
    if (frame && layout->top_within >= 0 &&
        !copy_safely(&frame, frame + layout->top_within, sizeof frame))
        return false;

    size_t frame_bytes = (size_t)MAX(layout->place, layout->owner) / sizeof frame * sizeof frame;
    stack->count = 0;
    for (int depth = 0; frame && depth < MAX_PYTHON_FRAMES; depth++) {
        struct object_head head;
        if (!copy_safely(head.bytes, frame, frame_bytes + sizeof frame))
            return false;

        const char *code = code_of(layout, head.bytes);
        if (code)
            stack->frames[stack->count++] =
                (struct frame_copy){.code = code, .offset = offset_of(layout, head.bytes)};
        frame = pointer_at(head.bytes, layout->previous);
    }
    return true;
}

// Code that still runs has kept its texts alive. Otherwise what was copied in their place might be
// any string of the program's, which must not get into a trace.
static bool still_runs(const char *thread, const char *code, const struct object_head *before) {
    static struct stack_copy stack;
    struct object_head now;
    if (!copy_stack(&stack, thread) || !copy_code(&now, code) ||
        identity_of(layout, now.bytes) != identity_of(layout, before->bytes))
        return false;

    for (size_t i = 0; i < stack.count; i++)
        if (stack.frames[i].code == code)
            return true;
    return false;
}

// 0 if the frame is gone.
static uint32_t write_frame(const char *thread, struct frame_copy frame,
                            const struct object_head *code, uint32_t parent) {
    static struct string_copy file, name;
    struct python_place place = {
        .file = file.bytes, .name = name.bytes, .line = line_of(code, frame.offset)};
    if (!copy_string(&file, pointer_at(code->bytes, layout->file)) ||
        !copy_string(&name, pointer_at(code->bytes, layout->name)) ||
        !still_runs(thread, frame.code, code) || !writer_lock())
        return 0;

    uint32_t number = python_write_place(layout, place, parent);
    writer_unlock();
    return number;
}

// If an inner function has returned meanwhile, the sample counts for the line that called it.
uint32_t python_peek(const void *thread) {
    static struct stack_copy stack;
    layout = python_trusted_layout();
    if (!layout || !copy_stack(&stack, thread))
        return 0;
    if (!code_type)
        find_types();

    uint32_t parent = 0;
    while (stack.count) {
        struct frame_copy frame = stack.frames[--stack.count];
        struct object_head code;
        if (!copy_code(&code, frame.code))
            break;

        uint64_t key = hash_add(parent, identity_of(layout, code.bytes));
        key = hash_add(key, (uint64_t)frame.code ^ (uint64_t)frame.offset << 44);
        uint32_t number = id_cache_get(&known_frames, key);
        if (!number)
            number = write_frame(thread, frame, &code, parent);
        if (!number)
            break;

        id_cache_put(&known_frames, key, number);
        parent = number;
    }
    return parent;
}
