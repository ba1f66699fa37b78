#include "report/graph_notes.h"

#include "base/string_builder.h"
#include "base/text.h"
#include "trace/graph_estimates.h"

char *graph_note(const struct trace *trace) {
    struct graph_counts counts = graph_counts_of(trace);
    struct string_builder note = {0};
    if (counts.estimated)
        string_add(&note,
                   "Graphs were sampled, so the times of %s of their kernels and copies (%s) are "
                   "estimates; all counts are exact.%s",
                   format_count(counts.estimated).text, format_ns((double)counts.estimated_ns).text,
                   counts.whole ? " " : "");
    if (counts.whole)
        string_add(&note,
                   "Graph launches that were recorded without their nodes count as one kernel "
                   "each: %s, taking %s.",
                   format_count(counts.whole).text, format_ns((double)counts.whole_ns).text);
    return note.text;
}

void graph_context(const struct trace *trace, struct result *result) {
    struct graph_counts counts = graph_counts_of(trace);
    if (counts.estimated) {
        result_set(result, "estimated_launches", json_integer(counts.estimated));
        result_set(result, "estimated_ns", json_integer(counts.estimated_ns));
    }
    if (counts.whole)
        result_set(result, "whole_graph_launches", json_integer(counts.whole));
}
