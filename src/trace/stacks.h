// Call stacks. They form one tree of frames, in which each frame points to its caller, so a stack
// is just the number of its innermost frame. Operators are frames too.
#pragma once

#include "trace/trace.h"

// Frame 0 is the root of the tree: it stands for the empty stack.
enum { NO_FRAME = 0 };

// Readers refuse deeper stacks, since some outputs spell each stack in full.
enum { MAX_STACK_DEPTH = 4096 };

// Needs the file's fields, with the trace's numbers for the parent and the strings; it derives the
// rest. A frame that is known already is not added again. NO_INDEX if it would be too deep.
uint32_t trace_add_frame(struct trace *trace, struct frame frame);

// Adds a span whose stack ends in this frame.
void trace_add_span_at(struct trace *trace, struct span span, uint32_t frame);

static inline bool trace_has_stacks(const struct trace *trace) {
    return arrlen(trace->frames) > 1;
}

// The number of the innermost frame of a span in any of a finished trace's lists, or NO_FRAME. GPU
// work without a stack of its own has that of its call.
uint32_t span_stack(const struct trace *trace, const struct span *span);
// That frame. For a span without a stack, all of its fields are 0.
const struct frame *span_frame(const struct trace *trace, const struct span *span);

// The texts belong to the trace.
struct source_line {
    const char *file, *function;
    uint32_t line;
};

// The innermost line in the user's own code that led to a span; for backward work, that is the
// forward line. `file` is NULL if there is none.
struct source_line span_user_line(const struct trace *trace, const struct span *span);
// The same for a stack, which may be NO_FRAME.
struct source_line stack_user_line(const struct trace *trace, uint32_t stack);

// The same line, as a key for a hash map.
struct line_key {
    uint32_t file, line, function;
};

// False if the span has no line.
bool span_line_key(const struct trace *trace, const struct span *span, struct line_key *key);

// The string that names the innermost operator around a span; 0 if there is none.
uint32_t span_operator(const struct trace *trace, const struct span *span);

// "forward (model.py:12)", or "aten::mm" for a frame without a file. The caller frees it.
char *frame_title(const struct trace *trace, const struct frame *frame);
// "user", "library", "operator" or "backward".
const char *frame_kind_name(enum frame_kind kind);
