// Where the host was while it gave the GPU nothing to do. A sample is a span of trace->samples with
// a thread and a stack. It stands for the time since the thread's last sample or CUDA call, so it
// lies wholly between two calls. Only gpulap's own traces have samples.
#pragma once

#include "trace/stacks.h"

// The time spent at each of the user's lines. Starts as all zeros.
struct sampled_lines {
    struct sampled_line {
        struct line_key key;
        int64_t total_ns;
        const struct span *sample; // the first at that line
    } * lines;                     // an stb_ds hash map
};

#define AUTO_SAMPLED_LINES __attribute__((cleanup(sampled_lines_clear)))

// Counts some time for a sample's line, if it has one.
void sampled_lines_count(struct sampled_lines *lines, const struct trace *trace,
                         const struct span *sample, int64_t time_ns);
// Counts a thread's samples that start in this time. `thread` is an index into trace->threads.
void sampled_lines_add(struct sampled_lines *lines, const struct trace *trace, uint32_t thread,
                       int64_t from_ns, int64_t to_ns);
// The line with the most time; NULL if there is none.
const struct sampled_line *sampled_lines_top(const struct sampled_lines *lines);
void sampled_lines_clear(struct sampled_lines *lines);
