// A stage's memory as checks see it: which parts a run has changed, and how to put them back.
// Checksums find the changes, so that only memory that is written needs a copy.
#pragma once

#include "worker/launch.h"

// A region, or one of the pieces into which the launch's pointers cut it.
struct area {
    struct region extent; // owns its name
    size_t region;        // in the stage
    bool pointed_to, holds_pointers;

    CUdeviceptr start; // a copy of what it starts with
    bool keep_start;   // make that copy when it is next put back
    uint64_t start_sum;
    uint64_t sum;         // after the last run
    bool dirty;           // it may differ from its start
    bool ever_written;    // by a launch that is timed
    bool write_only;      // so it starts poisoned, and timing need not restore it
    size_t stray_bytes;   // that the last run wrote into the guard zones
    int64_t stray_offset; // of the first, from the area's beginning

    // What it has to hold after a run, if `expected` is set.
    CUdeviceptr expected;
    bool from_file;
    bool visible;          // that differs from its start
    bool unstable;         // the standard disagrees with itself here, so nothing can be compared
    enum element compared; // its element, or the best guess
    double scale, slack;
};

struct areas {
    const struct stage *stage;
    struct area *list; // stb_ds array
    CUdeviceptr answers;
    int64_t timeout_ns;
    int64_t last_run_ns; // by the host's clock
};

// The kernel's demangled name tells the types of the pointers among the launch's parameters. The
// areas are to be closed even if this fails.
int areas_open(struct areas *areas, const struct stage *stage, const struct launch *launch,
               const char *kernel);
void areas_close(struct areas *areas);

// Puts back the start of every area that is dirty.
int areas_restore(struct areas *areas);
// Runs the launch on memory as it is, and notes what has changed.
int areas_run(struct areas *areas, const struct launch *launch);
// Runs it from the start. Afterwards each area that it changed has its `start`, or is an output.
int areas_run_fresh(struct areas *areas, const struct launch *launch);
// Brings each `sum` and `dirty` up to date.
int areas_read_sums(struct areas *areas);

// Queues what a timed launch needs beforehand: the start of the areas that are read and written.
int areas_rewind(struct areas *areas, const struct launch *launch, CUstream stream);

// Allocates a copy of `source`, which is as long as the area.
int area_copy(const struct area *area, CUdeviceptr source, CUdeviceptr *copy);
bool area_is_argument(const struct area *area, const struct launch *launch);
