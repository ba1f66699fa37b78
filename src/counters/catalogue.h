// A chip's metrics by name: NVIDIA's own, and those that nvprof had. Needs CUPTI but no GPU.
#pragma once

#include "table/result.h"

// A value to read: scale × the sum of the terms, over the divisor.
struct metric_formula {
    char **terms; // stb_ds array of NVIDIA's full names; a term may be listed twice
    char *divisor;
    double scale;
    char unit[48];
};

struct catalogue {
    struct CUpti_Profiler_Host_Object *host;
};

// CUPTI must be loaded. It takes a quarter of a second.
int catalogue_open(struct catalogue *catalogue, const char *chip);
void catalogue_close(struct catalogue *catalogue);

#define AUTO_CATALOGUE __attribute__((cleanup(catalogue_close)))

// A name without a suffix gets the usual one, such as .sum. An unknown name is STATUS_INPUT, with
// those that are like it. The formula's names are never freed: this is for a worker.
int catalogue_resolve(const struct catalogue *catalogue, const char *name,
                      struct metric_formula *formula);

// The same for NVIDIA's own names, without the slow search for others. False if there is none.
bool catalogue_find(const struct catalogue *catalogue, const char *name,
                    struct metric_formula *formula);

// Fills `metric_names` with those whose name or description holds all of the words, a list that
// ends with NULL.
int catalogue_list(const struct catalogue *catalogue, char *const *words, struct result *result);
