// Memory allocated, used and freed again and again.
#include "base/text.h"
#include "report/report.h"
#include "trace/calls.h"
#include "trace/stacks.h"

enum { MIN_ROUNDS = 8 };

// A round ends with an allocation that follows both GPU work and a free.
struct allocation_rounds {
    bool used, freed; // in the current round
    int64_t count;
    const struct span *last; // the allocation that ended the last one
    const struct span *last_free;
};

static void add_call(struct allocation_rounds *rounds, const struct trace *trace,
                     const struct span *call) {
    uint32_t traits = site_of(trace, call)->traits;
    if (work_of(trace, call))
        rounds->used = true;
    if (traits & CALL_FREES) {
        rounds->freed = true;
        rounds->last_free = call;
    }
    if (!(traits & CALL_ALLOCATES && rounds->used && rounds->freed))
        return;

    rounds->count++;
    rounds->used = rounds->freed = false;
    rounds->last = call;
}

void alloc_in_loop_rule(const struct run *run, struct advice **list) {
    const struct trace *trace = run->trace;
    struct stretch calls = replayed_part(run, run->step_calls);
    AUTO_FREE struct allocation_rounds *all =
        XCNEWVEC(struct allocation_rounds, arrlenu(trace->processes));
    struct allocation_rounds worst = {0};
    FOR_EACH_IN (call, trace->calls, calls) {
        struct allocation_rounds *rounds = &all[site_of(trace, call)->process];
        add_call(rounds, trace, call);
        if (rounds->count > worst.count)
            worst = *rounds;
    }

    // In a short loop, it is enough that it happens in every step.
    bool every_step = worst.count >= 2 && worst.count + 1 >= (int64_t)run->steps.count &&
                      steps_are_loop(&run->steps);
    if (worst.count < MIN_ROUNDS && !every_step)
        return;

    // An operator allocates only because someone has emptied its pool.
    struct advice advice = {.rule = "alloc-in-loop",
                            .place =
                                span_operator(trace, worst.last) ? worst.last_free : worst.last};
    FOR_EACH (edge, run->graph.edges) {
        const struct site *site = site_of(trace, edge->span);
        if (!(site->traits & (CALL_ALLOCATES | CALL_FREES)) || !starts_in(edge->span, calls) ||
            !all[site->process].count)
            continue;

        if (edge->kind == EDGE_WAIT)
            shorten(&advice.edits, run, edge, EDGE_CUT);
        if (edge->kind == EDGE_CALL) {
            shorten(&advice.edits, run, edge, 0);
            advice.cost_ns += scaled_up(run, duration_ns(edge->span));
        }
    }

    advise(list, advice, label_of(trace, worst.last),
           "Memory was freed and allocated again %s times between pieces of GPU work. Both are "
           "slow, and freeing waits for the whole GPU. Allocate once before the loop, or use "
           "cudaMallocAsync and cudaFreeAsync; in PyTorch, do not call empty_cache() there.",
           format_count(scaled_up(run, worst.count)).text);
}
