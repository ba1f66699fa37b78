#include "trace/stacks.h"

// What a frame inherits lets every question about a stack be answered without walking it.
static void derive(struct frame *frame, const struct frame *parent, uint32_t number) {
    bool is_operator = frame->kind == FRAME_OPERATOR || frame->kind == FRAME_BACKWARD;
    frame->depth = parent->depth + 1;
    frame->user_frame = frame->kind == FRAME_USER ? number : parent->user_frame;
    frame->operator_name = is_operator ? frame->function : parent->operator_name;
    frame->in_backward = frame->kind == FRAME_BACKWARD || parent->in_backward;
}

uint32_t trace_add_frame(struct trace *trace, struct frame frame) {
    if (!trace->frames)
        arrput(trace->frames, (struct frame){0});
    if (frame.kind >= FRAME_KIND_COUNT)
        frame.kind = FRAME_LIBRARY;

    struct frame_key key;
    memcpy(key.bytes, &frame, sizeof key.bytes);
    uint32_t number = hmget(trace->frame_index, key);
    if (number != NO_FRAME)
        return number;
    if (trace->frames[frame.parent].depth == MAX_STACK_DEPTH)
        return NO_INDEX;

    number = (uint32_t)arrlenu(trace->frames);
    derive(&frame, &trace->frames[frame.parent], number);
    arrput(trace->frames, frame);
    hmput(trace->frame_index, key, number);
    return number;
}

void trace_add_span_at(struct trace *trace, struct span span, uint32_t frame) {
    struct attributes set = {0};
    if (frame != NO_FRAME)
        attributes_put(&set, ATTRIBUTE_STACK, frame);
    trace_add_span_with(trace, span, attribute_pool_add(&trace->attribute_pool, &set));
}

// A span's own attribute or, for GPU work that lacks it, its call's; otherwise 0.
static uint32_t inherited(const struct trace *trace, const struct span *span,
                          enum attribute_key key) {
    uint64_t value = 0;
    if (!span_attribute(trace, span, key, &value) && site_is_work(site_of(trace, span)) &&
        call_of(trace, span))
        span_attribute(trace, call_of(trace, span), key, &value);
    return (uint32_t)value;
}

uint32_t span_stack(const struct trace *trace, const struct span *span) {
    return trace->frames ? inherited(trace, span, ATTRIBUTE_STACK) : NO_FRAME;
}

const struct frame *span_frame(const struct trace *trace, const struct span *span) {
    static const struct frame empty;
    return trace->frames ? &trace->frames[span_stack(trace, span)] : &empty;
}

struct source_line span_user_line(const struct trace *trace, const struct span *span) {
    return stack_user_line(trace, span_stack(trace, span));
}

struct source_line stack_user_line(const struct trace *trace, uint32_t stack) {
    uint32_t number = stack == NO_FRAME ? NO_FRAME : trace->frames[stack].user_frame;
    if (number == NO_FRAME)
        return (struct source_line){0};

    const struct frame *frame = &trace->frames[number];
    return (struct source_line){
        .file = trace_string(trace, frame->file),
        .function = trace_string(trace, frame->function),
        .line = frame->line,
    };
}

bool span_line_key(const struct trace *trace, const struct span *span, struct line_key *key) {
    uint32_t number = span_frame(trace, span)->user_frame;
    if (number == NO_FRAME)
        return false;

    const struct frame *frame = &trace->frames[number];
    *key = (struct line_key){.file = frame->file, .line = frame->line, .function = frame->function};
    return true;
}

// torch.compile makes an operator of each kernel that it has fused, but tells only torch.profiler.
static bool is_fused_operator(const struct trace *trace, const struct span *span) {
    const char *name = label_of(trace, span);
    return trace->frames && site_of(trace, span)->kind == SITE_KERNEL &&
           starts_with(name, "triton_") && strstr(name, "_fused");
}

uint32_t span_operator(const struct trace *trace, const struct span *span) {
    if (is_fused_operator(trace, span))
        return site_of(trace, span)->label;

    uint32_t name = span_frame(trace, span)->operator_name;
    return name ? name : inherited(trace, span, ATTRIBUTE_OPERATOR);
}

char *frame_title(const struct trace *trace, const struct frame *frame) {
    const char *function = trace_string(trace, frame->function);
    if (!frame->file)
        return xstrdup(function);
    if (!frame->line)
        return xasprintf("%s (%s)", function, trace_string(trace, frame->file));
    return xasprintf("%s (%s:%u)", function, trace_string(trace, frame->file), frame->line);
}

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KIND_COUNT] = {
        [FRAME_LIBRARY] = "library",
        [FRAME_USER] = "user",
        [FRAME_OPERATOR] = "operator",
        [FRAME_BACKWARD] = "backward",
    };
    return names[kind];
}
