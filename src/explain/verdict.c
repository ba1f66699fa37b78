#include "explain/verdict.h"

#include "base/containers.h"
#include "base/paths.h"
#include "base/string_builder.h"
#include "explain/annotate.h"
#include "explain/explanation.h"
#include "explain/utilisation.h"
#include "table/findings.h"

#include <inttypes.h>
#include <math.h>

// A kernel that has no fault is as good as it gets from these shares of its limit and of the peak.
static const double GOOD_USE = 0.8, GOOD_ARITHMETIC = 0.65;

static struct source_place place_of(const struct diagnosis *diagnosis) {
    return diagnosis && diagnosis->at ? diagnosis->at->place : (struct source_place){0};
}

// "tiles.cu:31: ", "Offset 0x50: " or nothing.
static void add_place(struct string_builder *text, const struct diagnosis *diagnosis) {
    struct source_place place = place_of(diagnosis);
    if (place.file)
        string_add(text, "%s:%d: ", lbasename(place.file), place.line);
    else if (diagnosis->at)
        string_add(text, "Offset 0x%" PRIx64 ": ", diagnosis->at->offset);
}

static int64_t saving_of(const struct diagnosis *diagnosis) {
    return diagnosis && !isnan(diagnosis->saving_ns) ? llround(diagnosis->saving_ns) : COST_UNKNOWN;
}

static void add_finding(const struct explanation *explanation, const struct diagnosis *diagnosis,
                        struct table *findings) {
    struct source_place place = place_of(diagnosis);
    AUTO_FREE char *file = annotate_path(place.file);
    AUTO_STRING struct string_builder message = {0};
    if (!file)
        add_place(&message, diagnosis);
    string_add(&message, "%s %s", diagnosis->problem, diagnosis->fix);

    int64_t saving_ns = saving_of(diagnosis);
    findings_add_row(findings,
                     &(struct finding){
                         .rule = cause_name(diagnosis->cause),
                         .subject = explanation->kernel,
                         .message = string_text(&message),
                         .file = file,
                         .line = place.line,
                         .cost_ns = saving_ns,
                         .saving_ns = saving_ns,
                         .whole_ns = saving_ns < 0 ? 0 : llround(explanation->evidence.median_ns),
                     });
}

// Without counters, the model takes each byte to come from DRAM.
static bool rests_on_cold_cache(const struct evidence *evidence, const struct diagnosis *first) {
    return first->cause == SLOW_DRAM && evidence->hot_cache && !evidence->values;
}

// A unit may also be kept busy by slow instructions, or by ones that compute nothing.
static bool is_as_good_as_it_gets(const struct diagnosis *diagnoses,
                                  const struct utilisation *usage) {
    bool computes = diagnoses->cause == SLOW_ARITHMETIC || diagnoses->cause == SLOW_TENSOR;
    return diagnoses->at_limit && arrlen(diagnoses) == 1 && usage->of_limit >= GOOD_USE &&
           (!computes || usage->of_peak[GPU_ARITHMETIC] >= GOOD_ARITHMETIC);
}

static void describe_causes(struct string_builder *verdict, const struct evidence *evidence,
                            const struct diagnosis *diagnoses, const struct utilisation *usage) {
    const struct diagnosis *first = diagnoses;
    if (!first->at_limit)
        add_place(verdict, first);
    string_add(verdict, "%s", first->problem);
    if (evidence_knows(evidence, COUNT_RUNS) && !rests_on_cold_cache(evidence, first) &&
        is_as_good_as_it_gets(diagnoses, usage))
        string_add(verdict, " For the work that it does, that is about as good as it gets.");
    string_add(verdict, " %s", first->fix);
    if (!isnan(first->saving_ns))
        string_add(verdict, " That should save about %s (%.0f%%).",
                   format_ns(first->saving_ns).text, 100 * first->saving_ns / evidence->median_ns);

    AUTO_STRING_LIST struct string_list others = {.separator = ", "};
    FOR_EACH (other, diagnoses)
        if (other != first)
            string_list_add(&others, cause_name(other->cause));
    if (others.count)
        string_add(verdict, " See also the finding%s %s.", plural((int64_t)others.count),
                   string_list_text(&others));
}

static bool lacks_lines(const struct evidence *evidence) {
    FOR_EACH (instruction, evidence->instructions)
        if (instruction->place.file)
            return false;
    return evidence->known_counts || evidence->sampled;
}

// What the evidence cannot show.
static void add_caveats(struct string_builder *verdict, const struct explanation *explanation,
                        const struct diagnosis *diagnoses, const struct utilisation *usage) {
    const struct evidence *evidence = &explanation->evidence;
    if (explanation->missing) {
        AUTO_FREE char *reason = copy_until(explanation->missing, ";");
        char *next_sentence = strstr(reason, ". ");
        if (next_sentence) // the summary has all of it
            *next_sentence = '\0';
        paths_make_relative(reason);
        string_add(verdict, " Some of its counters are missing: %s.", reason);
    }
    if (evidence->watched && !evidence_knows(evidence, COUNT_RUNS))
        string_add(verdict, " Only its loads and stores could be counted.");

    bool hides_dram = evidence->values
                          ? isnan(usage->of_peak[GPU_DRAM])
                          : evidence->watched && isnan(evidence->peaks.dram_bytes_per_s);
    if (hides_dram)
        string_add(verdict, " This GPU does not show its use of DRAM, so that may be the limit.");
    if (diagnoses && rests_on_cold_cache(evidence, diagnoses))
        string_add(
            verdict,
            " With a hot cache the data may come from L2 instead, which only counters show.");
    if (!evidence->values && evidence_ran(evidence, OP_TENSOR))
        string_add(verdict,
                   " Only counters show its use of the tensor cores, which may be the limit.");
    if (lacks_lines(evidence))
        string_add(verdict, " For source lines instead of offsets, compile with -lineinfo.");
}

// The caller frees it.
static char *verdict_text(const struct explanation *explanation, const struct diagnosis *diagnoses,
                          const struct utilisation *usage) {
    const struct evidence *evidence = &explanation->evidence;
    struct string_builder verdict = {0};
    if (diagnoses)
        describe_causes(&verdict, evidence, diagnoses, usage);
    else if (isnan(usage->of_limit))
        string_add(&verdict, "What limits it is unknown.");
    else
        string_add(&verdict,
                   "What limits it is unknown: the evidence shows no costly fault, and no unit "
                   "that is more than %.0f%% busy.",
                   100 * usage->of_limit);

    add_caveats(&verdict, explanation, diagnoses, usage);
    return string_take(&verdict);
}

static void write_roofline(const struct explanation *explanation, const struct roof *roofs,
                           struct table *table) {
    FOR_EACH (roof, roofs)
        table_add_row(
            table,
            (struct cell[]){text_cell(explanation->kernel), text_cell(explanation->entry->variant),
                            text_cell(roof->precision), real_cell(roof->flop_per_s),
                            real_cell(roof->peak_flop_per_s), real_cell(roof->flop_per_byte),
                            real_cell(explanation->evidence.peaks.dram_bytes_per_s),
                            real_cell(roof->of_roof)});
}

static void write_metrics(const struct explanation *explanation, const char **metrics,
                          struct table *table) {
    for (size_t i = 0; i < arrlenu(metrics); i++) {
        struct metric_value value = {.value = NAN};
        if (explanation->evidence.values)
            value = explanation->evidence.values[USUAL_METRICS + i];

        bool whole = value.value == floor(value.value) && fabs(value.value) < 1e15;
        table_add_row(
            table,
            (struct cell[]){text_cell(explanation->kernel), text_cell(explanation->entry->variant),
                            text_cell(metrics[i]),
                            whole ? integer_cell((int64_t)value.value) : real_cell(value.value),
                            text_cell(*value.unit ? value.unit : NULL)});
    }
}

static double rate_of(const struct evidence *evidence, enum usual_metric percent) {
    double rate = evidence_metric(evidence, percent) / 100;
    return rate > 1 ? 1 : rate; // its two counts may be from different passes
}

void verdict_add(const struct explanation *explanation, const struct model *model,
                 const struct diagnosis *diagnoses, const char **metrics, struct result *result) {
    const struct evidence *evidence = &explanation->evidence;
    AUTO_ARRAY struct roof *roofs = roofline_list(evidence);
    struct utilisation usage = utilisation_of(evidence, model, roofs);
    AUTO_FREE char *verdict = verdict_text(explanation, diagnoses, &usage);
    struct source_place place = place_of(diagnoses);
    AUTO_FREE char *file = annotate_path(place.file);

    table_add_row(result_table(result, &explanations_spec),
                  (struct cell[]){
                      text_cell(explanation->kernel),
                      text_cell(explanation->entry->variant),
                      real_cell(evidence->median_ns),
                      real_cell(usage.bytes_per_s),
                      real_cell(usage.of_peak[GPU_DRAM]),
                      real_cell(usage.flop_per_s),
                      real_cell(usage.of_peak[GPU_ARITHMETIC]),
                      real_cell(usage.of_peak[GPU_TENSOR]),
                      real_cell(usage.of_peak[GPU_L2]),
                      real_cell(usage.of_peak[GPU_L1]),
                      real_cell(usage.of_peak[GPU_ISSUE]),
                      real_cell(evidence->occupancy.fraction),
                      real_cell(evidence_metric(evidence, METRIC_OCCUPANCY_PERCENT) / 100),
                      text_cell(evidence->occupancy.limiter),
                      text_cell(usage.bound),
                      text_cell(verdict),
                      text_cell(cause_name(diagnoses ? diagnoses->cause : SLOW_UNKNOWN)),
                      text_cell(file),
                      known_cell(file ? place.line : -1),
                      known_cell(saving_of(diagnoses)),
                      real_cell(usage.of_limit),
                      text_cell(roofs ? roofs->precision : NULL),
                      real_cell(usage.of_peak[GPU_INTEGER]),
                      real_cell(usage.of_peak[GPU_SPECIAL]),
                      real_cell(usage.of_peak[GPU_DOUBLE]),
                      real_cell(evidence_knows(evidence, COUNT_RUNS)
                                    ? evidence_total(evidence, COUNT_LANES) /
                                          evidence_total(evidence, COUNT_RUNS)
                                    : NAN),
                      real_cell(rate_of(evidence, METRIC_L1_HIT_PERCENT)),
                      real_cell(rate_of(evidence, METRIC_L2_HIT_PERCENT)),
                      real_cell(evidence_waves(evidence)),
                      real_cell(evidence_metric(evidence, METRIC_MEAN_SM_CYCLES) /
                                evidence_metric(evidence, METRIC_MAX_SM_CYCLES)),
                  });

    FOR_EACH (diagnosis, diagnoses)
        if (!diagnosis->at_limit)
            add_finding(explanation, diagnosis, result_table(result, &findings_spec));
    write_roofline(explanation, roofs, result_table(result, &roofline_spec));
    if (metrics)
        write_metrics(explanation, metrics, result_table(result, &metrics_spec));
}
