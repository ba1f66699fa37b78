// What explain learns about one kernel. gather.h measures it, judge.h finds the causes of its time,
// and annotate.h and verdict.h report them.
#pragma once

#include "explain/diagnosis.h"
#include "explain/gather.h"
#include "measure/timing.h"
#include "session/session.h"
#include "table/result.h"

struct explanation {
    const struct entry *entry;
    const char *kernel; // as `timings` names it
    struct evidence evidence;
    bool has_measured_peaks; // and not only the nominal ones
    char *missing;           // why some of the evidence could not be had; or NULL
};

struct explain_options {
    enum cache_mode cache;
    bool no_counters;
    const char **metrics; // stb_ds array of names
    void (*show_progress)(const char *format, ...);
};

// Explains each entry that has a time, in an stb_ds array. It gives the entries the shapes that
// they were timed in.
void explain_subject(struct subject *subject, const struct entry_time *times,
                     const struct explain_options *options, struct result *result);

// The part of that which needs no GPU: adds the rows of one kernel whose evidence is in.
void explanation_report(struct explanation *explanation, const char **metrics,
                        struct result *result);
