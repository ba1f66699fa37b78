// plan_metrics CHIP [METRIC...] does all that explain does with metrics before it needs the GPU. It
// prints a line for each usual metric and each named one, with the counters that it sums.
#include "base/containers.h"
#include "counters/profiler.h"
#include "counters/range.h"
#include "explain/metrics.h"

static int plan(const char *chip, char **names) {
    const char **named = NULL;
    for (; *names; names++)
        arrput(named, *names);

    struct catalogue catalogue;
    struct metric_formula *formulas = NULL;
    TRY(counters_load());
    TRY(catalogue_open(&catalogue, chip));
    TRY(metrics_resolve(&catalogue, named, ~0U, &formulas));
    TRY(range_plan(&(struct range_profiler){0}, &catalogue, formulas));

    FOR_EACH (formula, formulas) {
        FOR_EACH (term, formula->terms)
            printf("%s ", *term);
        putchar('\n');
    }
    return STATUS_OK;
}

int main(int argc, char **argv) {
    int status = argc > 1 ? plan(argv[1], argv + 2) : fail(STATUS_INPUT, "name a chip");
    if (status)
        fprintf(stderr, "plan_metrics: %s\n", failure_message());
    return status;
}
