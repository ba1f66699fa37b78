#include "explain/gather.h"

#include "base/containers.h"
#include "base/names.h"
#include "counters/profiler.h"
#include "explain/counter_source.h"
#include "table/summary.h"
#include "worker/worker.h"

// The counter sources, in the order in which they collect. `hardware` comes last, so that its slow
// start is hidden behind the others' work. Only the first needs no permission.
#define COUNTER_SOURCES                                                                            \
    X(accesses)                                                                                    \
    X(stalls)                                                                                      \
    X(hardware)

#define X(name) extern const struct counter_source name##_counter_source;
COUNTER_SOURCES
#undef X

#define X(name) &name##_counter_source,
static const struct counter_source *const sources[] = {COUNTER_SOURCES};
#undef X

static void describe_evidence(const struct gathering *gathering) {
    bool has_counters = false, watched = false;
    FOR_EACH (explanation, gathering->explanations) {
        const struct evidence *evidence = &explanation->evidence;
        has_counters |= evidence->values || evidence->sampled;
        watched |= evidence->watched;

        AUTO_FREE char *name = name_shorten(explanation->kernel, 60);
        if (evidence->watched && evidence->counted_share < 1)
            summary_add(gathering->result,
                        "The counts of %s are scaled up from the first %.3g%% of its blocks.", name,
                        100 * evidence->counted_share);
    }

    if (has_counters || watched)
        result_set_text(gathering->result, "evidence", has_counters ? "counters" : "accesses");
    if (watched && !has_counters)
        summary_add(gathering->result,
                    "This is from watching the kernels' accesses and instructions, without "
                    "counters. Time by line is an estimate.");
}

void gather_counts(const struct subject *subject, const struct explain_options *options,
                   bool one_worker_at_a_time, struct explanation *explanations,
                   struct result *result) {
    struct gathering gathering = {
        .subject = subject, .options = options, .explanations = explanations, .result = result};

    size_t count = options->no_counters ? 1 : COUNT_OF(sources);
    void *states[COUNT_OF(sources)] = {0};
    for (size_t i = 0; !one_worker_at_a_time && i < count; i++)
        states[i] = sources[i]->start(&gathering);

    for (size_t i = 0; i < count; i++) {
        if (one_worker_at_a_time)
            states[i] = sources[i]->start(&gathering);
        sources[i]->collect(&gathering, states[i]);
    }
    describe_evidence(&gathering);
}

struct chip_query {
    int device;
    const char **metrics; // to check; may be NULL
};

// Replies with the chip's name.
static int query_in_worker(void *argument, FILE *reply) {
    const struct chip_query *query = argument;
    char chip[CHIP_NAME_BYTES];
    TRY(worker_start_gpu(query->device));
    TRY(counters_start(chip));
    fputs(chip, reply);
    if (!query->metrics)
        return STATUS_OK;

    struct catalogue catalogue;
    struct metric_formula *formulas = NULL;
    TRY(catalogue_open(&catalogue, chip));
    return metrics_resolve(&catalogue, query->metrics, 0, &formulas);
}

int gather_chip_name(int device, char **chip) {
    struct chip_query query = {.device = device};
    struct worker worker = {.job = query_in_worker, .argument = &query};
    int status = worker_run(&worker);
    *chip = worker.reply;
    return status;
}

int gather_check_metrics(int device, const char **metrics) {
    if (!metrics)
        return STATUS_OK;

    struct chip_query query = {.device = device, .metrics = metrics};
    struct worker worker = {.job = query_in_worker, .argument = &query};
    int status = worker_run(&worker);
    free(worker.reply);
    // Any other failure is reported later, beside the results that need no counters.
    return status == STATUS_INPUT ? status : STATUS_OK;
}
