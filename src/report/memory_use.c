#include "report/memory_use.h"

#include "base/string_builder.h"
#include "base/text.h"
#include "report/headline.h"
#include "table/summary.h"

struct memory_peak memory_peak_of(const struct memory_history *history) {
    struct memory_peak peak = {0};
    struct memory_level level = {0};
    FOR_EACH (change, history->changes) {
        level_add(&level, change);
        if (!change->in_view)
            continue;

        if (!peak.change || level_used_bytes(&level) > peak.used_bytes) {
            peak.change = change;
            peak.used_bytes = level_used_bytes(&level);
        }
        peak.reserved_bytes = MAX(peak.reserved_bytes, level_reserved_bytes(&level));
        peak.tensor_bytes = MAX(peak.tensor_bytes, level_tensor_bytes(&level));
    }
    return peak;
}

static struct holder_key key_of(const struct trace *trace, const struct memory_change *change) {
    uint32_t number =
        change->stack == NO_FRAME ? NO_FRAME : trace->frames[change->stack].user_frame;
    if (number == NO_FRAME)
        return (struct holder_key){.earlier = change->kind == CHANGE_EARLIER_TENSORS};

    const struct frame *frame = &trace->frames[number];
    return (struct holder_key){
        .file = frame->file, .line = frame->line, .function = frame->function};
}

static int compare_holders(const void *a, const void *b) {
    const struct memory_holder *left = a, *right = b;
    if (left->held_bytes != right->held_bytes)
        return COMPARE(right->held_bytes, left->held_bytes);
    if (left->allocations != right->allocations)
        return COMPARE(right->allocations, left->allocations);
    return memcmp(&left->key, &right->key, sizeof left->key);
}

struct memory_holder *memory_holders(const struct trace *trace,
                                     const struct memory_history *history,
                                     const struct memory_change *moment) {
    struct memory_holder *by_key = NULL;
    FOR_EACH (change, history->changes) {
        if (change->kind == CHANGE_SEGMENT || change->kind == CHANGE_FAILURE)
            continue;

        struct holder_key key = key_of(trace, change);
        struct memory_holder *holder = hmgetp_null(by_key, key);
        if (!holder) {
            hmputs(by_key, (struct memory_holder){.key = key});
            holder = hmgetp(by_key, key);
        }

        holder->allocations += change->counted;
        if (change <= moment)
            holder->held_bytes += change->bytes;
        if (!change->with_context)
            holder->never_freed_bytes += change->bytes;
    }

    struct memory_holder *holders = NULL;
    for (ptrdiff_t i = 0; i < hmlen(by_key); i++)
        if (by_key[i].held_bytes || by_key[i].allocations)
            arrput(holders, by_key[i]);
    hmfree(by_key);
    SORT_ARRAY(holders, compare_holders);
    return holders;
}

struct source_line holder_line(const struct trace *trace, const struct memory_holder *holder) {
    if (holder->key.earlier)
        return (struct source_line){.function = "[allocated before recording]"};
    if (!holder->key.file)
        return (struct source_line){.function = "[no line]"};

    return (struct source_line){.file = trace_string(trace, holder->key.file),
                                .function = trace_string(trace, holder->key.function),
                                .line = holder->key.line};
}

char *holder_title(const struct trace *trace, const struct memory_holder *holder) {
    struct source_line place = holder_line(trace, holder);
    return place.file ? xasprintf("%s:%u", place.file, place.line) : xstrdup(place.function);
}

// Processes and GPUs are never added up: it is the fullest that runs out.
struct highest_peaks {
    const struct memory_history *history; // that has the most in use; NULL if there is none
    struct memory_peak peak;              // its own
    int64_t reserved_bytes, tensor_bytes; // of any history
    size_t count;
};

static struct highest_peaks highest_peaks_of(const struct trace *trace) {
    struct highest_peaks highest = {0};
    FOR_EACH (history, trace->memory) {
        struct memory_peak peak = memory_peak_of(history);
        if (!peak.change)
            continue;

        if (!highest.history || peak.used_bytes > highest.peak.used_bytes) {
            highest.history = history;
            highest.peak = peak;
        }
        highest.reserved_bytes = MAX(highest.reserved_bytes, peak.reserved_bytes);
        highest.tensor_bytes = MAX(highest.tensor_bytes, peak.tensor_bytes);
        highest.count++;
    }
    return highest;
}

void memory_context(const struct trace *trace, struct result *result) {
    struct highest_peaks highest = highest_peaks_of(trace);
    if (!highest.history)
        return;

    result_set(result, "peak_bytes", json_integer(highest.peak.used_bytes));
    result_set(result, "peak_reserved_bytes", json_integer(highest.reserved_bytes));
    if (highest.tensor_bytes)
        result_set(result, "peak_tensor_bytes", json_integer(highest.tensor_bytes));
}

void memory_headline(const struct trace *trace, struct result *result) {
    struct highest_peaks highest = highest_peaks_of(trace);
    if (!highest.history)
        return;

    const struct memory_peak *peak = &highest.peak;
    struct label used = format_bytes((double)peak->used_bytes);
    struct label reserved = format_bytes((double)peak->reserved_bytes);
    AUTO_STRING struct string_builder line = {0};
    string_add(&line, "Peak memory: %s at %s", used.text,
               format_ns((double)peak->change->time_ns).text);
    if (highest.count > 1) {
        AUTO_FREE char *title = process_title(&trace->processes[highest.history->process]);
        string_add(&line, ", on GPU %u in %s", highest.history->device, title);
    }
    if (!same_text(used.text, reserved.text))
        string_add(&line, "; up to %s was reserved", reserved.text);
    if (highest.tensor_bytes)
        string_add(&line, ". PyTorch's tensors took up to %s",
                   format_bytes((double)highest.tensor_bytes).text);
    summary_add(result, "%s.", string_text(&line));
}
