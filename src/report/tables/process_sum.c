#include "report/busy.h"
#include "report/report.h"

enum { BUSY_COLUMN = 2 };

static const struct column columns[] = {
    {"PID", "PID"},
    {"Rank", "Rank"},
    [BUSY_COLUMN] = {"GPU Busy (ns)", "GPU busy", UNIT_NS},
    {"Kernels", "Kernels", UNIT_COUNT},
    {"Kernel Time (ns)", "Kernel time", UNIT_NS},
    {"Copies", "Copies", UNIT_COUNT, .optional = true},
    {"Copy Time (ns)", "Copy time", UNIT_NS, .optional = true},
    {"API Time (ns)", "In CUDA calls", UNIT_NS, .optional = true},
    {"Name", "Process", UNIT_NAME},
};

const struct table_spec process_sum_spec = {
    .name = "process_sum",
    .title = "Processes",
    TABLE_COLUMNS(columns),
};

void process_sum_build(const struct trace *trace, struct table *table) {
    AUTO_ARRAY struct gpu_usage *usages = NULL;
    usage_add_processes(trace, &usages);
    AUTO_FREE int64_t *call_ns = XCNEWVEC(int64_t, arrlenu(trace->processes));
    FOR_EACH (call, trace->calls)
        call_ns[site_of(trace, call)->process] += duration_ns(call);

    for (ptrdiff_t i = 0; i < arrlen(trace->processes); i++) {
        const struct process *process = &trace->processes[i];
        const struct gpu_usage *usage = &usages[i];
        if (!process->used_cuda)
            continue;
        struct cell cells[] = {
            known_cell(process->pid),
            known_cell(process->rank),
            integer_cell(usage->busy_ns),
            integer_cell(usage->kernels),
            integer_cell(usage->kernel_ns),
            integer_cell(usage->copies),
            integer_cell(usage->copy_ns),
            arrlen(trace->calls) ? integer_cell(call_ns[i]) : null_cell(),
            text_cell(process->name),
        };
        table_add_row(table, cells);
    }
    table_sort_descending(table, BUSY_COLUMN);
}
