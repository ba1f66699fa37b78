// Joins NVTX's single events, in the order in which they happened, into ranges.
#pragma once

#include "trace/trace.h"

// Starts as all zeros.
struct pairing {
    struct {
        uint64_t key;       // thread and domain
        struct span *value; // the pushed ranges that are open, innermost last
    } * stacks;
    struct {
        uint64_t key; // process and range id
        struct span value;
    } * started;
};

// Takes a span of a PUSH, POP, START or STOP site. An end without a beginning is passed over.
void pairing_add(struct pairing *pairing, struct trace *trace, struct span event);
// Ends the ranges that are still open where their process's last span ends, and frees the rest.
void pairing_finish(struct pairing *pairing, struct trace *trace);
