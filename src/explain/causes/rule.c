#include "explain/causes/rule.h"

#include "base/containers.h"
#include "explain/stalls.h"

struct trial_fix fix_begin(const struct inquiry *inquiry) {
    return (struct trial_fix){.inquiry = inquiry, .scenario = inquiry->model->now};
}

// The time that the change takes off the resource which it helps most.
static double relief_ns(const struct scenario *before, const struct scenario *after) {
    double most = (before->total.warp_ns - after->total.warp_ns) / before->warps;
    for (int resource = 0; resource < RESOURCES; resource++)
        most = MAX(most, before->total.busy_ns[resource] - after->total.busy_ns[resource]);
    return most + before->unexplained_ns - after->unexplained_ns;
}

void fix_replace(struct trial_fix *fix, const struct instruction *instruction, struct work work) {
    if (!instruction->counts[COUNT_RUNS])
        return;
    struct scenario before = fix->scenario;
    model_replace(fix->inquiry->model, &fix->scenario, instruction, work);

    // A line of many cheap instructions may cost more than one with a single costly one.
    const struct line_counts *line = inquiry_line(fix->inquiry, instruction);
    double cost = relief_ns(&before, &fix->scenario), samples = fix->inquiry->model->samples;
    if (samples)
        cost =
            line->samples_of_kind[instruction->kind] + stalls_total(instruction->charged) / samples;
    if (!fix->at || cost > fix->at_cost) {
        fix->at = instruction;
        fix->at_cost = cost;
    }
}

void fix_scale(struct trial_fix *fix, const struct instruction *instruction, double factor) {
    fix_replace(fix, instruction,
                work_scaled(*model_work(fix->inquiry->model, instruction), factor));
}

struct diagnosis fix_diagnosis(const struct trial_fix *fix, enum slow_cause cause) {
    return (struct diagnosis){.cause = cause,
                              .at = fix->at ? fix->at : fix->inquiry->hottest,
                              .saving_ns = model_saving_ns(fix->inquiry->model, &fix->scenario)};
}

const struct line_counts *inquiry_line(const struct inquiry *inquiry,
                                       const struct instruction *instruction) {
    return line_counts_find(inquiry->lines, instruction);
}

double inquiry_runs(const struct inquiry *inquiry, enum opcode_kind kind) {
    double runs = 0;
    FOR_EACH (line, inquiry->lines)
        runs += line->runs_of_kind[kind];
    return runs;
}
