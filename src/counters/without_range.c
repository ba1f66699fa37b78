// Stands in for catalogue.c and range.c where the toolkit's headers are older than CUDA 12.6.
#include "counters/range.h"

#include "base/status.h"

#ifdef WITHOUT_RANGE_PROFILER
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int too_old(void) {
    return fail(STATUS_NO_GPU, "this gpulap was built with a toolkit whose CUPTI has no Range "
                               "Profiler; build it with CUDA 12.6 or later");
}

int catalogue_open(struct catalogue *catalogue, const char *chip) {
    return too_old();
}

void catalogue_close(struct catalogue *catalogue) {}

int catalogue_resolve(const struct catalogue *catalogue, const char *name,
                      struct formula *formula) {
    return too_old();
}

int catalogue_list(const struct catalogue *catalogue, char *const *words, struct result *result) {
    return too_old();
}

int range_plan(struct range_profiler *profiler, const struct catalogue *catalogue,
               const struct formula *formulas) {
    return too_old();
}

int range_measure(struct range_profiler *profiler, const struct pass_work *work, double *values) {
    return too_old();
}
#endif
