// The GPU's hardware counters over one kernel, through CUPTI's Range Profiler. For a worker.
#pragma once

#include "counters/catalogue.h"

// Starts as all zeros, and lasts as long as the worker.
struct range_profiler {
    const struct catalogue *catalogue;
    const struct metric_formula *formulas; // stb_ds array
    const char **names;                    // stb_ds array of the metrics that they need
    unsigned char *config;
    size_t config_bytes;
    struct CUpti_RangeProfiler_Object *object;
    bool marks_range; // around the launch, where CUPTI does not
};

// Plans the passes. It does not touch the GPU. A formula without terms has an unknown value.
int range_plan(struct range_profiler *profiler, const struct catalogue *catalogue,
               const struct metric_formula *formulas);

// One set of counters may need several passes, each with a launch from the same state.
struct range_work {
    int (*restore)(void *argument); // may launch what it likes, and waits for it
    int (*launch)(void *argument);  // launches the one kernel, and waits for it
    void *argument;
};

// Gives a value for each formula. The process holds the counters from the first call on.
int range_measure(struct range_profiler *profiler, const struct range_work *work, double *values);

// What the metric would read if the same work took only that share of the range's time.
double range_shorten_metric(const char *name, double value, double share);
