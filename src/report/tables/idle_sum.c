// The time in which a process had no work on any GPU, by the line that its host code was at.
#include "report/busy.h"
#include "report/report.h"
#include "report/totals.h"
#include "trace/samples.h"
#include "trace/search.h"

enum { IDLE_COLUMN = 1 };

static const struct column columns[] = {
    {"idle_percent", "Of the run", UNIT_PERCENT, .decimals = 1},
    [IDLE_COLUMN] = {"idle_ns", "GPU idle", UNIT_NS},
    {"file", "File", UNIT_NAME},
    {"line", "Line"},
    {"function", "Function", UNIT_NAME},
};

const struct table_spec idle_sum_spec = {
    .name = "idle_sum",
    .title = "Where the host was while the GPU was idle",
    TABLE_COLUMNS(columns),
};

// The times in which a process had no work on a GPU, between its first work and its last.
struct process_gaps {
    struct gpu_clock clock;
    struct stretch *gaps; // an stb_ds array, in order
    size_t passed;        // those that end before the sample in hand
};

static int64_t idle_in(struct process_gaps *process, const struct span *sample) {
    size_t count = arrlenu(process->gaps);
    while (process->passed < count && process->gaps[process->passed].to_ns <= sample->start_ns)
        process->passed++;

    int64_t idle_ns = 0;
    for (size_t i = process->passed; i < count && process->gaps[i].from_ns < sample->end_ns; i++)
        idle_ns += MIN(process->gaps[i].to_ns, sample->end_ns) -
                   MAX(process->gaps[i].from_ns, sample->start_ns);
    return idle_ns;
}

// Returns the number of processes that had work. Others, such as a compiler's, only started CUDA.
static int64_t sum_idle_time(const struct trace *trace, struct sampled_lines *lines) {
    size_t count = arrlenu(trace->processes);
    AUTO_FREE struct process_gaps *processes = XCNEWVEC(struct process_gaps, count);
    FOR_EACH (work, trace->work) {
        struct process_gaps *process = &processes[site_of(trace, work)->process];
        int64_t idle_ns = idle_before(&process->clock, work);
        if (idle_ns)
            arrput(process->gaps, ((struct stretch){work->start_ns - idle_ns, work->start_ns}));
    }

    FOR_EACH (sample, trace->samples) {
        int64_t idle_ns = idle_in(&processes[site_of(trace, sample)->process], sample);
        if (idle_ns)
            sampled_lines_count(lines, trace, sample, idle_ns);
    }

    int64_t working = 0;
    for (size_t i = 0; i < count; i++) {
        working += processes[i].clock.started;
        arrfree(processes[i].gaps);
    }
    return working;
}

void idle_sum_build(const struct trace *trace, struct table *table) {
    // Without all of the work, the GPU would seem idle where it was not.
    if (!arrlen(trace->samples) || trace->sparse)
        return;

    AUTO_SAMPLED_LINES struct sampled_lines lines = {0};
    int64_t run_ns = (trace->end_ns - trace->start_ns) * sum_idle_time(trace, &lines);
    for (ptrdiff_t i = 0; i < hmlen(lines.lines); i++) {
        const struct sampled_line *line = &lines.lines[i];
        struct cell cells[] = {
            percent_cell(line->total_ns, run_ns),
            integer_cell(line->total_ns),
            text_cell(trace_string(trace, line->key.file)),
            integer_cell(line->key.line),
            text_cell(trace_string(trace, line->key.function)),
        };
        table_add_row(table, cells);
    }
    table_sort_descending(table, IDLE_COLUMN);
}
