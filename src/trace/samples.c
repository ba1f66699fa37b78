#include "trace/samples.h"

#include "trace/search.h"

void sampled_lines_count(struct sampled_lines *lines, const struct trace *trace,
                         const struct span *sample, int64_t time_ns) {
    struct line_key key;
    if (!span_line_key(trace, sample, &key))
        return;

    if (hmgeti(lines->lines, key) < 0)
        hmputs(lines->lines, ((struct sampled_line){.key = key, .sample = sample}));
    hmgetp(lines->lines, key)->total_ns += time_ns;
}

void sampled_lines_add(struct sampled_lines *lines, const struct trace *trace, uint32_t thread,
                       int64_t from_ns, int64_t to_ns) {
    struct stretch stretch = {from_ns, to_ns};
    FOR_EACH_IN (sample, trace->samples, stretch)
        if (site_of(trace, sample)->thread == thread)
            sampled_lines_count(lines, trace, sample,
                                MIN(sample->end_ns, to_ns) - sample->start_ns);
}

const struct sampled_line *sampled_lines_top(const struct sampled_lines *lines) {
    const struct sampled_line *top = NULL;
    for (ptrdiff_t i = 0; i < hmlen(lines->lines); i++)
        if (!top || lines->lines[i].total_ns > top->total_ns)
            top = &lines->lines[i];
    return top;
}

void sampled_lines_clear(struct sampled_lines *lines) {
    hmfree(lines->lines);
}
