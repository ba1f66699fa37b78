#include "explain/explanation.h"

#include "base/containers.h"
#include "explain/annotate.h"
#include "explain/disassembly.h"
#include "explain/estimates.h"
#include "explain/evidence_file.h"
#include "explain/judge.h"
#include "explain/sampled_runs.h"
#include "explain/stalls.h"
#include "explain/subroutines.h"
#include "explain/verdict.h"
#include "table/findings.h"

#include <math.h>

static struct explanation begin_explanation(struct subject *subject, const struct entry_time *time,
                                            enum cache_mode cache, struct result *result) {
    struct entry *entry = &subject->entries[time->entry];
    entry->shape = time->shape;
    struct evidence evidence = {.median_ns = time->median_ns,
                                .hot_cache = cache == CACHE_HOT,
                                .shape = time->shape,
                                .architecture = time->gpu.architecture,
                                .occupancy.fraction = NAN};

    const struct cubin_kernel *code = entry_code(entry);
    if (code) {
        // Code for sm_80 that runs on an sm_86 has the occupancy of the latter.
        evidence.occupancy = occupancy_of(code, evidence.architecture, volume(entry->shape.block),
                                          entry->shape.shared_bytes);
        evidence.registers = code->registers;
        evidence_open(&evidence, entry->cubin, entry->symbol);
        kernels_add(result, code, evidence.architecture, &entry->shape);
    }
    return (struct explanation){.entry = entry, .kernel = time->kernel, .evidence = evidence};
}

void explanation_report(struct explanation *explanation, const char **metrics,
                        struct result *result) {
    subroutines_place(&explanation->evidence);
    stalls_charge(&explanation->evidence);
    struct model storage = {0};
    const struct model *model =
        sampled_runs_fill(&explanation->evidence) && model_fit(&explanation->evidence, &storage)
            ? &storage
            : NULL;
    if (model && model->samples)
        model_charge_queues(model, explanation->evidence.instructions);
    else if (model)
        estimate_charges(model, explanation->evidence.instructions);

    AUTO_ARRAY struct line_counts *lines = line_counts_list(&explanation->evidence);
    AUTO_DIAGNOSES struct diagnosis *diagnoses = judge(&explanation->evidence, model, lines);
    annotate_source(explanation, lines, result);
    verdict_add(explanation, model, diagnoses, metrics, result);
    model_clear(&storage);
}

void explain_subject(struct subject *subject, const struct entry_time *times,
                     const struct explain_options *options, struct result *result) {
    const struct table_spec *const own[] = {&explanations_spec, &roofline_spec,     &lines_spec,
                                            &source_spec,       &instructions_spec, &metrics_spec,
                                            &kernels_spec};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        result_table(result, own[i]);

    AUTO_ARRAY struct explanation *explanations = NULL;
    FOR_EACH (time, times)
        arrput(explanations, begin_explanation(subject, time, options->cache, result));
    struct disassembly *disassembly = disassembly_start(explanations);
    if (explanations)
        gather_counts(subject, options, times->gpu.exclusive, explanations, result);
    disassembly_finish(disassembly);

    FOR_EACH (explanation, explanations) {
        evidence_file_append(explanation, options->metrics);
        explanation_report(explanation, options->metrics, result);
        evidence_clear(&explanation->evidence);
        free(explanation->missing);
    }
    findings_sort(result_table(result, &findings_spec));
}
