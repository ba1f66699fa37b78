#include "report/graph_notes.h"

#include "base/string_builder.h"
#include "base/text.h"

char *graph_note(const struct gpu_usage *usage) {
    struct string_builder note = {0};
    if (usage->estimates.count)
        string_add(&note,
                   "The times of %s of the graphs' kernels and copies (%s) are estimates, from "
                   "other launches; all counts are exact.%s",
                   format_count(usage->estimates.count).text,
                   format_ns((double)usage->estimates.sum_ns).text,
                   usage->whole_graphs.count ? " " : "");
    if (usage->whole_graphs.count)
        string_add(&note,
                   "Graph launches that were recorded without their nodes count as one kernel "
                   "each: %s, taking %s.",
                   format_count(usage->whole_graphs.count).text,
                   format_ns((double)usage->whole_graphs.sum_ns).text);
    return note.text;
}

void graph_context(const struct gpu_usage *usage, struct result *result) {
    if (usage->estimates.count) {
        result_set(result, "estimated_launches", json_integer(usage->estimates.count));
        result_set(result, "estimated_ns", json_integer(usage->estimates.sum_ns));
    }
    if (usage->whole_graphs.count)
        result_set(result, "whole_graph_launches", json_integer(usage->whole_graphs.count));
}
