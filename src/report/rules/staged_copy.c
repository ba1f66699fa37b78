// Pageable memory that JAX uploads. A helper thread first copies it into a pinned buffer, so the
// trace has a pinned copy, and the cost is the host code before that.
#include "base/text.h"
#include "report/report.h"
#include "trace/samples.h"

enum { LARGE_BYTES = 1000000, MIN_BYTES_PER_NS = 1, MAX_BYTES_PER_NS = 50 };

// For each thread, whether it adds callbacks but launches no kernel.
static bool *copying_helpers(const struct run *run) {
    const struct trace *trace = run->trace;
    bool *helpers = XCNEWVEC(bool, arrlenu(trace->threads));
    FOR_EACH (site, trace->sites)
        if (site->traits & CALL_ADDS_CALLBACK)
            helpers[site->thread] = !run->computes[site->thread];
    return helpers;
}

// The upload that a helper's host code staged, or NULL. It must last as a copy in memory would.
static const struct span *staged_by(const struct trace *trace, const struct edge *edge) {
    if (edge->lag_ns < LARGE_BYTES / MAX_BYTES_PER_NS)
        return NULL;
    const struct span *copy = work_after(trace, edge->span);
    if (!copy || !site_is_upload(site_of(trace, copy)))
        return NULL;

    uint64_t bytes = site_of(trace, copy)->bytes, rate = bytes / (uint64_t)edge->lag_ns;
    return bytes >= LARGE_BYTES && rate >= MIN_BYTES_PER_NS && rate < MAX_BYTES_PER_NS ? copy
                                                                                       : NULL;
}

void staged_copy_rule(const struct run *run, struct advice **list) {
    const int64_t hand_over_ns = 50 * MICROSECOND_NS;
    const struct trace *trace = run->trace;
    if (trace->sparse || !steps_are_loop(&run->steps))
        return;

    AUTO_FREE bool *helpers = copying_helpers(run);
    AUTO_SAMPLED_LINES struct sampled_lines lines = {0};
    struct advice advice = {.rule = "pageable-copy", .turn = TURN_FIRST}; // before gpu-idle
    const struct span *example = NULL;
    double bytes = 0;
    FOR_EACH (edge, run->graph.edges) {
        const struct site *site = site_of(trace, edge->span);
        bool may_stage =
            edge->kind == EDGE_HOST && site_is_cuda_call(site) && helpers[site->thread];
        const struct span *copy = may_stage ? staged_by(trace, edge) : NULL;
        if (!copy || !is_in_steps(run, copy))
            continue;

        example = copy;
        bytes += (double)site_of(trace, copy)->bytes * run->scale;
        advice.cost_ns += scaled_up(run, edge->lag_ns);
        shorten(&advice.edits, run, edge, hand_over_ns);

        // The user's line is that of the thread that asked for the upload.
        struct stretch staging = {edge->span->start_ns - edge->lag_ns, edge->span->start_ns};
        FOR_EACH_IN (sample, trace->samples, staging)
            if (site_of(trace, sample)->process == site->process)
                sampled_lines_count(&lines, trace, sample, duration_ns(sample));
    }
    if (!example)
        return;

    const struct sampled_line *top = sampled_lines_top(&lines);
    advice.place = top ? top->sample : NULL;
    advise(list, advice, label_of(trace, example),
           "The host took %s to copy %s of pageable memory into a pinned buffer, before the GPU "
           "could fetch it. Keep the data on the GPU, send it ahead of its use, or keep it "
           "pinned: in JAX, with a sharding whose memory_kind is \"pinned_host\".",
           format_ns((double)advice.cost_ns).text, format_bytes(bytes).text);
}
