// What the two rules about copies between the host and the GPU share.
#pragma once

#include "report/run/advice.h"

// Picks the copies that a rule is about.
typedef bool copy_test(const struct site *site);

// Of the judged work; or of all work in a window, which has no start-up to set apart.
struct copy_sums {
    int64_t count, upload_ns, download_ns;
    double bytes;
    double percent; // of the time of all work
    const struct span *longest;
};

struct copy_sums copies_sum(const struct run *run, copy_test *picks);

// The edits that make those copies run at this rate, which may be infinite.
struct lag_edit *copies_at_rate(const struct run *run, copy_test *picks, double bytes_per_ns);

// Whether its buffer seems to serve for this copy alone. Pinning it then costs about half of what
// the copy gains, which copies_at_rate() allows for.
bool is_one_off(const struct run *run, const struct span *copy);
