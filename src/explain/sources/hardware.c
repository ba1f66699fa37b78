// The GPU's hardware counters for each kernel as a whole.
#include "base/containers.h"
#include "counters/profiler.h"
#include "counters/range.h"
#include "explain/replays.h"

// In a worker.
static struct catalogue catalogue;
static struct range_profiler profiler;

static unsigned kinds_in(const struct gathering *gathering) {
    unsigned kinds = 0;
    FOR_EACH (explanation, gathering->explanations)
        FOR_EACH (instruction, explanation->evidence.instructions)
            kinds |= 1U << instruction->kind;
    return kinds;
}

static int prepare(const struct gathering *gathering) {
    char chip[CHIP_NAME_BYTES];
    struct metric_formula *formulas = NULL;
    TRY(counters_start(chip));
    TRY(catalogue_open(&catalogue, chip));
    TRY(metrics_resolve(&catalogue, gathering->options->metrics, kinds_in(gathering), &formulas));
    return range_plan(&profiler, &catalogue, formulas);
}

// Replies with a struct metric_value for each formula.
static int measure(struct replay *replay, FILE *reply) {
    const struct metric_formula *formulas = profiler.formulas;
    AUTO_FREE double *values = xcalloc(arrlenu(formulas), sizeof *values);
    struct range_work work = {
        .restore = replay_restore, .launch = replay_launch, .argument = replay};
    TRY(range_measure(&profiler, &work, values));

    for (size_t i = 0; i < arrlenu(formulas); i++) {
        struct metric_value value = {.value = values[i]};
        memcpy(value.unit, formulas[i].unit, sizeof value.unit);
        fwrite(&value, sizeof value, 1, reply);
    }
    return STATUS_OK;
}

static void keep(struct evidence *evidence, const char *reply, size_t bytes) {
    memcpy(arraddnptr(evidence->values, bytes / sizeof *evidence->values), reply, bytes);
}

static void *start(const struct gathering *gathering) {
    static const struct replay_steps steps = {.progress = "reading hardware counters",
                                              .prepare = prepare,
                                              .measure = measure,
                                              .keep = keep};
    return replays_start(gathering, &steps);
}

const struct counter_source hardware_counter_source = {.start = start, .collect = replays_collect};
