// What made the difference between two traces.
#pragma once

#include "table/result.h"

// Adds the `causes` table: the idle time, lines, operators, kernels, copies and ranges whose total
// time changed most. Adds nothing unless both results are of traces.
void causes_add(const struct result *baseline, const struct result *current, struct result *out);

// The time of one thing in both results, as an entry of an stb_ds string map that starts as NULL.
struct total {
    char *key;
    char *name; // to show in place of the key; or NULL. The map owns it.
    double base_ns, new_ns;
};

// Adds it if it is new.
struct total *totals_find(struct total **totals, const char *key);
// Adds rows for the few that changed most, by at least `min_ns`. Afterwards the map can only be
// freed.
void totals_add_largest(struct total *totals, const char *kind, double min_ns,
                        struct table *causes);
void totals_free(struct total *totals);
