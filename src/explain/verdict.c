#include "explain/verdict.h"

#include "base/containers.h"
#include "base/string_builder.h"
#include "explain/annotate.h"
#include "explain/explanation.h"
#include "table/findings.h"

#include <math.h>

// Real kernels seldom pass 90% of a unit's peak, and one that is past 60% has little else to gain.
#define BUSY_FRACTION 0.6
#define LOW_OCCUPANCY 0.5
// Starting and ending a kernel takes about 2 µs.
#define SHORT_KERNEL_NS 5000.0

enum gpu_unit { DRAM, L2, L1, ARITHMETIC, TENSOR, ISSUE, UNITS };

static const struct {
    const char *bound; // for the column of that name
    const char *name, *fix;
} units[UNITS] = {
    [DRAM] = {"dram", "DRAM bandwidth",
              "move fewer bytes: use smaller types, reuse data, or fuse it with the "
              "kernels around it"},
    [L2] = {"l2", "L2 bandwidth", "reuse data within a block, in shared memory or registers"},
    [L1] = {"l1", "L1 and shared memory",
            "keep reused values in registers, and load 16 bytes at a time"},
    [ARITHMETIC] = {"arithmetic", "arithmetic",
                    "do fewer operations, or use a lower precision or tensor cores"},
    [TENSOR] = {"tensor", "the tensor cores", "use a lower precision, or do fewer operations"},
    [ISSUE] = {"issue", "instruction issue",
               "run fewer instructions: give each thread more data, and simplify "
               "index arithmetic and branches"},
};

// NaN stands for unknown.
struct utilisation {
    double bytes_per_s, flop_per_s, occupancy;
    double fractions[UNITS]; // of each unit's peak
};

static double metric_of(const struct explanation *explanation, enum usual_metric which) {
    return evidence_metric(&explanation->evidence, which);
}

static struct utilisation usage_of(const struct explanation *explanation) {
    double seconds = explanation->evidence.median_ns / 1e9;
    double bytes_per_s = metric_of(explanation, METRIC_DRAM_BYTES) / seconds;
    double fp32 = metric_of(explanation, METRIC_FP32_FLOPS) / seconds;
    double fp64 = metric_of(explanation, METRIC_FP64_FLOPS) / seconds;
    const struct peaks *peaks = &explanation->evidence.peaks;

    return (struct utilisation){
        .bytes_per_s = bytes_per_s,
        .flop_per_s = fp32 + fp64,
        .occupancy = metric_of(explanation, METRIC_OCCUPANCY),
        .fractions =
            {
                [DRAM] = bytes_per_s / peaks->dram_bytes_per_s,
                [L2] = metric_of(explanation, METRIC_L2_PERCENT) / 100,
                [L1] = metric_of(explanation, METRIC_L1_PERCENT) / 100,
                [ARITHMETIC] = fmax(fp32 / peaks->fp32_flop_per_s, fp64 / peaks->fp64_flop_per_s),
                [TENSOR] = metric_of(explanation, METRIC_TENSOR_PERCENT) / 100,
                [ISSUE] = metric_of(explanation, METRIC_ISSUE_PERCENT) / 100,
            },
    };
}

static enum gpu_unit busiest_unit(const struct utilisation *usage) {
    enum gpu_unit busiest = DRAM;
    for (enum gpu_unit unit = DRAM; unit < UNITS; unit++)
        if (usage->fractions[unit] > usage->fractions[busiest] || isnan(usage->fractions[busiest]))
            busiest = unit;

    // Arithmetic is issued too, and is the more telling of the two.
    if (busiest == ISSUE && usage->fractions[ARITHMETIC] >= BUSY_FRACTION)
        return ARITHMETIC;
    return busiest;
}

// Says what limits the kernel, and gives a word for it; NULL if that is unknown.
static const char *describe_bound(struct string_builder *verdict,
                                  const struct explanation *explanation,
                                  const struct utilisation *usage) {
    enum gpu_unit unit = busiest_unit(usage);
    double percent = 100 * usage->fractions[unit];
    if (usage->fractions[unit] >= BUSY_FRACTION) {
        string_add(verdict, "Limited by %s, at %.0f%% of peak.", units[unit].name, percent);
        string_add(verdict, " To go much faster, %s.", units[unit].fix);
        return units[unit].bound;
    }

    uint64_t blocks = volume(explanation->entry->shape.grid);
    if (blocks < (uint64_t)explanation->evidence.peaks.sms) {
        string_add(verdict, "Too small a grid: %d block%s for %d SMs, so the rest are idle.",
                   (int)blocks, plural((int64_t)blocks), explanation->evidence.peaks.sms);
        return "grid";
    }

    if (explanation->evidence.median_ns < SHORT_KERNEL_NS) {
        string_add(verdict, "So short that starting and ending it is much of its time. Give it "
                            "more work, or fuse it with the kernels around it.");
        return "launch";
    }

    if (isnan(percent)) {
        string_add(verdict, "Without hardware counters, what limits it is unknown.");
        return NULL;
    }

    if (isnan(usage->fractions[DRAM])) {
        string_add(verdict,
                   "This GPU does not show its use of DRAM, so that may be the limit. Of the other "
                   "units the busiest, %s, is at %.0f%% of peak.",
                   units[unit].name, percent);
        return NULL;
    }

    string_add(
        verdict,
        "No unit is near its peak (the busiest, %s, is at %.0f%%), so it spends much time waiting.",
        units[unit].name, percent);
    if (explanation->evidence.occupancy.fraction < LOW_OCCUPANCY)
        string_add(verdict,
                   " Its limit on %s allows only %.0f%% occupancy, which hides little waiting.",
                   explanation->evidence.occupancy.limiter,
                   100 * explanation->evidence.occupancy.fraction);
    else
        string_add(verdict, " Give each thread several independent loads, use fewer barriers and "
                            "atomics, or try other shapes with `gpulap tune`.");
    return "latency";
}

static void add_finding(const struct explanation *explanation, const struct diagnosis *diagnosis,
                        struct table *findings) {
    struct source_place place = diagnosis->at ? diagnosis->at->place : (struct source_place){0};
    AUTO_FREE char *file = annotate_path(place.file);
    AUTO_FREE char *message = concat(diagnosis->problem, " ", diagnosis->fix, NULL);
    bool predicted = !isnan(diagnosis->saving_ns);
    int64_t saving_ns = predicted ? llround(diagnosis->saving_ns) : COST_UNKNOWN;
    findings_add_row(findings,
                     &(struct finding){
                         .rule = cause_name(diagnosis->cause),
                         .subject = explanation->kernel,
                         .message = message,
                         .file = file,
                         .line = place.line,
                         .cost_ns = saving_ns,
                         .saving_ns = saving_ns,
                         .whole_ns = predicted ? llround(explanation->evidence.median_ns) : 0,
                     });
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

void verdict_add(const struct explanation *explanation, const struct diagnosis *diagnoses,
                 const char **metrics, struct result *result) {
    struct utilisation usage = usage_of(explanation);
    AUTO_STRING struct string_builder verdict = {0};
    const char *bound = describe_bound(&verdict, explanation, &usage);
    FOR_EACH (diagnosis, diagnoses) {
        add_finding(explanation, diagnosis, result_table(result, &findings_spec));
        string_add(&verdict, " %s", diagnosis->problem);
    }

    const struct entry *entry = explanation->entry;
    table_add_row(
        result_table(result, &explanations_spec),
        (struct cell[MAX_COLUMNS]){
            text_cell(explanation->kernel), text_cell(entry->variant),
            real_cell(explanation->evidence.median_ns), real_cell(usage.bytes_per_s),
            real_cell(usage.fractions[DRAM]), real_cell(usage.flop_per_s),
            real_cell(usage.fractions[ARITHMETIC]), real_cell(usage.fractions[TENSOR]),
            real_cell(usage.fractions[L2]), real_cell(usage.fractions[L1]),
            real_cell(usage.fractions[ISSUE]), real_cell(explanation->evidence.occupancy.fraction),
            real_cell(usage.occupancy), text_cell(explanation->evidence.occupancy.limiter),
            text_cell(bound), text_cell(string_text(&verdict)),
            text_cell(cause_name(diagnoses ? diagnoses->cause : SLOW_UNKNOWN))});
    if (metrics)
        write_metrics(explanation, metrics, result_table(result, &metrics_spec));
}
