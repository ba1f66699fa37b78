// GPU time, and the host's waits for the GPU, by the innermost line of the user's own code.
#include "report/report.h"
#include "report/totals.h"
#include "trace/stacks.h"

enum { GPU_COLUMN = 1, WAIT_COLUMN = 3 };

static const struct column columns[] = {
    {"gpu_percent", "Time", UNIT_PERCENT, .decimals = 1},
    [GPU_COLUMN] = {"gpu_ns", "On GPU", UNIT_NS},
    {"launches", "Launches", UNIT_COUNT, .optional = true},
    [WAIT_COLUMN] = {"wait_ns", "Host waits", UNIT_NS},
    {"file", "File", UNIT_NAME},
    {"line", "Line"},
    {"function", "Function", UNIT_NAME},
};

const struct table_spec line_sum_spec = {
    .name = "line_sum",
    .title = "GPU time by line",
    TABLE_COLUMNS(columns),
};

struct line_totals {
    struct line_key key;
    int64_t gpu_ns, launches, wait_ns;
};

// NULL if the span has no line. Valid until the next call.
static struct line_totals *totals_for(const struct trace *trace, const struct span *span,
                                      struct line_totals **lines) {
    struct line_key key;
    if (!span_line_key(trace, span, &key))
        return NULL;

    if (hmgeti(*lines, key) < 0)
        hmputs(*lines, (struct line_totals){.key = key});
    return hmgetp(*lines, key);
}

static struct line_totals *sum_lines(const struct trace *trace) {
    struct line_totals *lines = NULL;
    FOR_EACH (work, trace->work) {
        struct line_totals *line = totals_for(trace, work, &lines);
        if (line) {
            line->gpu_ns += duration_ns(work);
            line->launches++;
        }
    }

    FOR_EACH (call, trace->calls) {
        struct line_totals *line = call_waits(trace, call) ? totals_for(trace, call, &lines) : NULL;
        if (line)
            line->wait_ns += duration_ns(call);
    }
    return lines;
}

void line_sum_build(const struct trace *trace, struct table *table) {
    struct line_totals *lines = sum_lines(trace);
    int64_t sum_ns = work_sum_ns(trace);
    for (ptrdiff_t i = 0; i < hmlen(lines); i++) {
        const struct line_totals *line = &lines[i];
        struct cell cells[] = {
            percent_cell(line->gpu_ns, sum_ns),
            integer_cell(line->gpu_ns),
            integer_cell(line->launches),
            integer_cell(line->wait_ns),
            text_cell(trace_string(trace, line->key.file)),
            line->key.line ? integer_cell(line->key.line) : null_cell(),
            text_cell(trace_string(trace, line->key.function)),
        };
        table_add_row(table, cells);
    }
    hmfree(lines);

    table_sort_descending(table, WAIT_COLUMN);
    table_sort_descending(table, GPU_COLUMN);
}
