// What the probes share: the GPU, the timing engine, their kernels and the rows that they write.
#pragma once

#include "base/util.h"
#include "gpu/peaks.h"
#include "measure/engine.h"
#include "measure/statistics.h"
#include "table/result.h"

struct prober {
    // Set by the caller. `proceed` is told of each step, and a status other than 0 ends the run.
    struct result *result;
    int (*proceed)(const char *probe, const char *step);

    const char *probe; // the one that is running
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CUmodule module;
    struct engine *engine;
    struct peaks peaks;
    double *reading; // pinned, where a kernel leaves the cycles that it counted
    double init_ns, context_ns;
    bool contended; // other work was seen on the GPU
};

int prober_open(struct prober *prober, int device_number);
void prober_close(struct prober *prober);

// Each adds its rows to `probes`.
typedef int probe_function(struct prober *prober);
probe_function probe_queue, probe_api, probe_launch, probe_banks, probe_memory, probe_copy;

struct figure {
    const char *name; // the case; for a curve's point, the curve
    const char *unit;
    struct estimate estimate;
    double peak;        // in the same unit; 0 or NaN if there is none
    const char *x_unit; // "bytes" or "stride" for a curve's point
    size_t x;
    const char *note;
};

// Adds the row, and returns what `proceed` says.
int probe_add(struct prober *prober, struct figure figure);
// The same for a figure that could not be measured; the last failure says why.
int probe_add_missing(struct prober *prober, const char *name, const char *unit);

struct estimate per_item(const struct timing *timing, double items);
// For bytes, that is GB/s.
struct estimate per_ns(const struct timing *timing, double amount);
// A figure from a single sample, which has no spread.
struct estimate once(double value);

// One launch of a kernel in probe_kernels.cu. A `y` of 0 stands for 1.
struct probe_launch {
    const struct prober *prober;
    const char *kernel;
    size_t blocks;
    unsigned x, y, shared_bytes;
    uint64_t arguments[4]; // each in the low bytes of its own word
    CUfunction function;   // found at the first launch
};

// The argument is a struct probe_launch.
timing_work probe_run;
// Waits for the stream.
timing_work probe_wait;

// With a hot cache, on the GPU; or on the host. A case that is refused is a failure.
int probe_time(struct prober *prober, struct timing_case work, struct timing *timing);
int probe_time_host(struct prober *prober, struct timing_case work, struct timing *timing);
// What several launches of the kernel leave in `reading`, each after a flush if `cold`. Its fourth
// argument numbers them.
int probe_cycles(struct prober *prober, struct probe_launch *launch, bool cold,
                 struct estimate *cycles);

// The largest power of two, from `most` down to a MiB, that leaves half the free memory to others.
int probe_allocate(size_t most, CUdeviceptr *memory, size_t *bytes);
