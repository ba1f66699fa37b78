// How each rank of a job spent the steps.
#pragma once

#include "report/run/parts.h"
#include "report/run/run.h"

// All times are sums over the steps.
struct rank_times {
    struct parts parts;
    int64_t collectives;             // that were joined with those of other ranks
    int64_t waiting_ns, transfer_ns; // in those
    int64_t late_ns, early_ns;       // by which it reached them after, and before, the others
    bool is_straggler;               // it is later than chance explains
};

// Takes and returns one for each of run->roles.ranks. The caller frees the result.
struct rank_times *rank_times_of(const struct run *run, const struct parts *parts);

// "rank 3 (pid 4711)", with its GPU if the process has several. The caller frees it.
char *rank_title(const struct run *run, uint32_t rank);
