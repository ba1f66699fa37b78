#include "trace/pairing.h"

static void end_range(struct trace *trace, struct span range, int64_t end_ns) {
    range.end_ns = MAX(range.start_ns, end_ns);
    trace_add_span(trace, range);
}

void pairing_add(struct pairing *pairing, struct trace *trace, struct span event) {
    const struct site *site = site_of(trace, &event);
    if (site->kind == SITE_PUSH || site->kind == SITE_POP) {
        uint64_t key = (uint64_t)site->thread << 32 | site->domain;
        if (hmgeti(pairing->stacks, key) < 0)
            hmput(pairing->stacks, key, NULL);
        struct span **stack = &hmgetp(pairing->stacks, key)->value;
        if (site->kind == SITE_PUSH)
            arrput(*stack, event);
        else if (arrlen(*stack))
            end_range(trace, arrpop(*stack), event.end_ns);
        return;
    }
    uint64_t key = (uint64_t)site->process << 32 | event.correlation;
    if (site->kind == SITE_START) {
        hmput(pairing->started, key, event);
    } else if (hmgeti(pairing->started, key) >= 0) {
        end_range(trace, hmget(pairing->started, key), event.end_ns);
        (void)hmdel(pairing->started, key);
    }
}

static void end_with_process(struct trace *trace, struct span range) {
    end_range(trace, range, trace->processes[site_of(trace, &range)->process].last_ns);
}

void pairing_finish(struct pairing *pairing, struct trace *trace) {
    for (ptrdiff_t i = 0; i < hmlen(pairing->stacks); i++) {
        FOR_EACH (range, pairing->stacks[i].value)
            end_with_process(trace, *range);
        arrfree(pairing->stacks[i].value);
    }
    for (ptrdiff_t i = 0; i < hmlen(pairing->started); i++)
        end_with_process(trace, pairing->started[i].value);
    hmfree(pairing->stacks);
    hmfree(pairing->started);
}
