// bench and tune: every configuration of a subject is checked and timed in a worker, which is
// started again whenever a kernel ends it.
#pragma once

#include "gpu/facts.h"
#include "measure/timing.h"
#include "subject/subject.h"
#include "table/result.h"

// The tables that a session fills, and those that text shows. The answer comes last, where a long
// table leaves it on the screen.
#define SESSION_TABLES "summary timings samples heat_map launches findings"
#define SESSION_SHOWN "timings heat_map findings summary"

// All zeros is a plain bench. The lists are stb_ds arrays of what was typed.
struct session_options {
    // Tries other shapes unless there is a sweep, holds each against the original, and spends few
    // samples on the slow.
    bool tuning;
    int cache; // an enum cache_mode
    const char **sweeps, **wheres, **expectations, **comparisons;
    const char *bytes, *flops;
    const char *tolerance, *absolute_tolerance;
    int64_t budget_ns, max_trials; // either makes it a search; 0 for no limit
    int64_t sustain_ns;            // 0 to check only long kernels, briefly
    int64_t jobs;                  // compilers at once; 0 for one a core
    bool watch_all;                // however long that takes
    bool fresh;                    // forget an earlier run that was cut short
    bool dry_run;                  // compile and list the configurations, without a GPU
    void (*show_progress)(const char *format, ...);
};

// Whether it chooses among the configurations, and does not try them all.
static inline bool session_searches(const struct session_options *options) {
    return options->budget_ns || options->max_trials;
}

// An entry's time, as the request shapes it.
struct entry_time {
    size_t entry; // in the subject
    char *kernel; // as `timings` names it
    struct shape shape;
    double median_ns;
    struct gpu_facts gpu; // that ran it
};

void entry_times_clear(struct entry_time **times);

// The result has rows whenever anything was tried, also if the status is STATUS_SUBJECT (the
// subject itself is wrong or has failed) or 128 + a signal.
int session_run(const struct subject_request *request, const struct session_options *options,
                struct result *result);

// The same for a subject that is open already, and that no sweep varies. It also fills an stb_ds
// array with the entries that could be timed.
int session_run_opened(const struct subject *subject, const struct session_options *options,
                       struct result *result, struct entry_time **times);

// What came of trying other shapes of one problem's launch.
struct shape_search {
    size_t problem;
    size_t tried;                // with the original
    double original_ns, best_ns; // of those that are verified
    char *advice;                // sentences about the best; NULL unless it beats the original
};

void shape_searches_clear(struct shape_search **searches);

// Tunes an open subject that has one entry a problem, and fills an stb_ds array in place of tables.
// It neither goes on from an earlier run nor leaves anything for a later one.
int session_search_shapes(const struct subject *subject, const struct session_options *options,
                          struct shape_search **searches);
