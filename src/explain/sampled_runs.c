#include "explain/sampled_runs.h"

#include "base/containers.h"
#include "explain/demand.h"

#include <math.h>

bool sampled_runs_fill(struct evidence *evidence) {
    if (evidence_knows(evidence, COUNT_RUNS))
        return evidence_total(evidence, COUNT_RUNS) > 0;

    double starts = 0;
    FOR_EACH (instruction, evidence->instructions)
        starts += (double)instruction->samples[STALL_ISSUING];
    double runs = evidence_metric(evidence, METRIC_ISSUE_PERCENT) / 100 *
                  evidence_metric(evidence, METRIC_ELAPSED_CYCLES) * evidence->peaks.sms *
                  SCHEDULERS;
    if (!(starts * runs > 0))
        return false;

    // Instructions run as often as their neighbours, and each has few samples.
    enum { NEIGHBOURS = 4 };
    ptrdiff_t count = arrlen(evidence->instructions);
    for (ptrdiff_t i = 0; i < count; i++) {
        double near = 0;
        for (ptrdiff_t j = MAX(i - NEIGHBOURS, 0); j <= MIN(i + NEIGHBOURS, count - 1); j++)
            near += (double)evidence->instructions[j].samples[STALL_ISSUING];
        int64_t *counts = evidence->instructions[i].counts;
        if (!counts[COUNT_RUNS])
            counts[COUNT_RUNS] = llround(runs * near / (2 * NEIGHBOURS + 1) / starts);
    }
    return true;
}
