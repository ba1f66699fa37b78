#include "explain/access_findings.h"

#include "base/containers.h"
#include "base/text.h"
#include "explain/line_counts.h"

#include <math.h>

enum { MAX_FINDINGS_OF_A_RULE = 5 };
// A line that wastes no more than this share of the kernel's traffic is not worth a finding.
static const double MIN_SHARE = 0.01;

static int64_t wasted(const struct excess_traffic *excess) {
    return excess->actual - excess->ideal;
}

static struct diagnosis conflict_of(const struct evidence *evidence,
                                    const struct excess_traffic *excess) {
    // An SM serves one wavefront a cycle. Other work may hide some of the extra ones.
    double sms = fmin(evidence->peaks.sms, (double)volume(evidence->shape.grid));
    double cost_ns = (double)wasted(excess) / sms / evidence->peaks.clock_hz * 1e9;

    return (struct diagnosis){
        .cause = SLOW_BANK_CONFLICT,
        .at = excess->worst,
        .saving_ns = isfinite(cost_ns) ? fmin(cost_ns, evidence->median_ns) : NAN,
        .problem = xasprintf("A shared-memory access has a %.3g-way bank conflict, and takes %s "
                             "wavefronts where %s would do.",
                             excess->worst_factor, format_count(excess->actual).text,
                             format_count(excess->ideal).text),
        .fix = xstrdup("Pad each row by one element (tile[32][33]), or index so that threadIdx.x "
                       "runs along a row.")};
}

static struct diagnosis uncoalesced_of(const struct excess_traffic *excess) {
    return (struct diagnosis){
        .cause = SLOW_UNCOALESCED,
        .at = excess->worst,
        .saving_ns = NAN,
        .problem = xasprintf("A global access moves %s sectors where %s would do.",
                             format_count(excess->actual).text, format_count(excess->ideal).text),
        .fix = xstrdup("Let neighbouring threads use neighbouring elements, keep each field in an "
                       "array of its own, or pass the data through a tile in shared memory.")};
}

static struct line_counts *costliest_line(struct line_counts *lines, enum memory_space space) {
    struct line_counts *costliest = lines;
    FOR_EACH (line, lines)
        if (wasted(&line->excess[space]) > wasted(&costliest->excess[space]))
            costliest = line;
    return costliest;
}

static void add_space(const struct evidence *evidence, struct line_counts *lines,
                      enum memory_space space, struct diagnosis **diagnoses) {
    int64_t total = 0;
    FOR_EACH (line, lines)
        total += line_counts_traffic(line, space);

    for (int reported = 0; lines && reported < MAX_FINDINGS_OF_A_RULE; reported++) {
        struct line_counts *line = costliest_line(lines, space);
        struct excess_traffic *excess = &line->excess[space];
        if ((double)wasted(excess) <= MIN_SHARE * (double)total)
            break;

        if (space == SPACE_SHARED)
            arrput(*diagnoses, conflict_of(evidence, excess));
        else
            arrput(*diagnoses, uncoalesced_of(excess));
        *excess = (struct excess_traffic){0};
    }
}

void access_findings_add(const struct evidence *evidence, struct diagnosis **diagnoses) {
    AUTO_ARRAY struct line_counts *lines = line_counts_list(evidence);
    add_space(evidence, lines, SPACE_SHARED, diagnoses);
    add_space(evidence, lines, SPACE_GLOBAL, diagnoses);
}
