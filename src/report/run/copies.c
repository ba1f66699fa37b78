#include "report/run/copies.h"

struct copy_sums copies_sum(const struct run *run, copy_test *picks) {
    const struct trace *trace = run->trace;
    struct copy_sums sums = {0};
    bool any = false;
    FOR_EACH (site, trace->sites)
        any = any || picks(site);
    if (!any)
        return sums;

    int64_t all_ns = 0;
    FOR_EACH_IN (work, trace->work, trace->windowed ? run->active : run->judged) {
        const struct site *site = site_of(trace, work);
        all_ns += duration_ns(work);
        if (!picks(site))
            continue;

        sums.count++;
        sums.bytes += (double)site->bytes;
        *(site_is_upload(site) ? &sums.upload_ns : &sums.download_ns) += duration_ns(work);
        if (!sums.longest || duration_ns(work) > duration_ns(sums.longest))
            sums.longest = work;
    }

    sums.percent = 100 * (double)(sums.upload_ns + sums.download_ns) / (double)MAX(all_ns, 1);
    return sums;
}

bool is_one_off(const struct run *run, const struct span *copy) {
    return !steps_are_loop(&run->steps) || !is_in_steps(run, copy);
}

// The driver spends time on a pageable copy before and after the GPU does, and that goes too. An
// asynchronous call then no longer waits for its copy.
struct lag_edit *copies_at_rate(const struct run *run, copy_test *picks, double bytes_per_ns) {
    enum { PROMPT_NS = 10000 };
    const struct trace *trace = run->trace;
    struct lag_edit *edits = NULL;
    FOR_EACH (edge, run->graph.edges) {
        const struct span *copy = edge->span;
        if (!site_is_work(site_of(trace, copy)))
            copy = work_of(trace, copy);
        if (!copy || !picks(site_of(trace, copy)) || !starts_in(copy, run->judged))
            continue;

        double copy_ns = (double)site_of(trace, copy)->bytes / bytes_per_ns;
        if (site_is_pageable(site_of(trace, copy)) && is_one_off(run, copy))
            copy_ns = (copy_ns + (double)duration_ns(copy)) / 2;
        if (edge->kind == EDGE_WORK && copy_ns < (double)edge->lag_ns)
            shorten(&edits, run, edge, (int64_t)copy_ns);
        else if (edge->kind == EDGE_WAIT && !call_is(trace, edge->span, CALL_WAITS_FOR_COPY))
            shorten(&edits, run, edge, EDGE_CUT);
        else if (edge->kind == EDGE_LAUNCH || edge->kind == EDGE_CALL || edge->kind == EDGE_WAIT)
            shorten(&edits, run, edge, PROMPT_NS);
    }
    return edits;
}
