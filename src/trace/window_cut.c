#include "trace/window_cut.h"

static bool reaches_across(const struct span *span, int64_t time_ns) {
    return span->start_ns < time_ns && time_ns < span->end_ns;
}

// GPU work keeps its duration, and so makes the trace longer if it ends after the window.
void trace_cut_to_window(struct trace *trace, size_t first_process, int64_t start_ns,
                         int64_t end_ns) {
    trace_add_run(trace, start_ns, end_ns);

    struct span *lists[] = {trace->ranges, trace->os_calls, trace->samples};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH (span, lists[i]) {
            if (site_of(trace, span)->process < first_process)
                continue;
            if (reaches_across(span, start_ns))
                span->start_ns = start_ns;
            if (reaches_across(span, end_ns))
                span->end_ns = end_ns;
        }
    }
}
