// How each rank spends a step, on average.
#include "report/report.h"
#include "report/run/ranks.h"

enum { LATE_COLUMN = 10 };

static const struct column columns[] = {
    {"pid", "PID"},
    {"rank", "Rank"},
    {"device", NULL},
    {"compute_ns", "Compute", UNIT_NS},
    {"communication_ns", "Exposed", UNIT_NS},
    {"hidden_ns", "Hidden", UNIT_NS, .optional = true},
    {"copy_ns", "Copies", UNIT_NS, .optional = true},
    {"idle_ns", "Idle", UNIT_NS},
    {"transfer_ns", "Transfer", UNIT_NS, .optional = true},
    {"waiting_ns", "Waiting", UNIT_NS},
    [LATE_COLUMN] = {"late_ns", "Late by", UNIT_NS, .optional = true},
};

const struct table_spec rank_sum_spec = {
    .name = "rank_sum",
    .title = "A step on each rank",
    TABLE_COLUMNS(columns),
};

static struct cell mean_cell(const struct run *run, int64_t sum_ns, bool known) {
    return known ? integer_cell(sum_ns / (int64_t)run->steps.count) : null_cell();
}

void rank_sum_build(struct run *run, struct table *table) {
    run_prepare_replay(run);
    FOR_EACH (rank, run->roles.ranks) {
        const struct process *process = &run->trace->processes[rank->process];
        const struct rank_times *times = &run->rank_times[rank - run->roles.ranks];
        if (times->parts.idle_ns == steady_ns(&run->steps))
            continue;

        struct cell cells[] = {
            known_cell(process->pid),
            known_cell(process->rank),
            integer_cell(rank->device),
            mean_cell(run, times->parts.compute_ns, true),
            mean_cell(run, times->parts.communication_ns, true),
            mean_cell(run, times->parts.hidden_communication_ns, true),
            mean_cell(run, times->parts.copy_ns, true),
            mean_cell(run, times->parts.idle_ns, true),
            mean_cell(run, times->transfer_ns, times->collectives),
            mean_cell(run, times->waiting_ns, times->collectives),
            mean_cell(run, times->late_ns, times->collectives),
        };
        table_add_row(table, cells);
    }
    table_sort_descending(table, LATE_COLUMN);
}
