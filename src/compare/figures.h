// The figures of any kind of result in one form, each with a name that finds its twin in another.
#pragma once

#include "table/result.h"

enum { NAME_LEVELS = 3 };

// Only figures of one origin can be compared.
enum figure_origin { FROM_TIMINGS, FROM_PROBES, FROM_TRACE };

// Drifts that the figures of a whole run share with those of its parts: see figures.c.
#define TRACED_COPY_DRIFT 0.25
#define HOST_DRIFT 0.4
#define DRIFT_FLOOR_NS 350.0

// How far the same code moves between separate runs.
struct drift {
    double fraction;
    double floor; // in the figure's unit: what a short kernel moves by, beyond its fraction
    double own;   // in that unit too: what its result saw it move by, which comes on top
};

struct named_figure {
    // Each level adds detail. The shortest that is not ambiguous is the figure's name, so that a
    // kernel keeps its name when only its launch shape changes.
    char *levels[NAME_LEVELS];
    char *name;
    enum figure_origin origin;
    const struct table *table;
    size_t row;

    double value;  // NaN if there is none to compare
    double margin; // half its interval's width; infinite if a single sample says too little
    const char *unit;
    struct drift drift;
    double clock_khz;     // at which the SMs ran; 0 if that is not known
    double count;         // of calls or launches in a trace; NaN elsewhere
    bool incidental;      // not worth a row, unless its twin is
    bool broken;          // the kernel is wrong or has failed
    const char *remark;   // for its note: "wrong", "failed", "throttled" or NULL
    const char *basis;    // for its note: what the value was taken over, or NULL
    bool for_information; // the gate does not look at it
};

// An stb_ds array that points into the result. The figures still lack their `name`.
struct named_figure *figures_of(const struct result *result);

// Names both lists alike, and no two figures of one list the same. `other` may be NULL.
void figures_name(struct named_figure *figures, struct named_figure *other);

void figures_free(struct named_figure **figures);
#define AUTO_FIGURES __attribute__((cleanup(figures_free)))
