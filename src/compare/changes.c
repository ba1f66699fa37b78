#include "compare/changes.h"

#include "base/containers.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/causes.h"
#include "compare/explanations.h"
#include "compare/like_with_like.h"
#include "compare/runs.h"
#include "render/quantity.h"
#include "table/summary.h"
#include "table/terms.h"

#include <math.h>

// "same" promises that no larger change can hide in the two results' own intervals.
static const double same_within = 0.05;
// A clock that is left alone moves by less than this from one reading to the next.
static const double clock_noise = 0.03;

// In the order in which they are shown.
enum change_verdict { SLOWER, FASTER, UNSURE, SAME, VERDICT_COUNT };

static const char *const verdict_names[VERDICT_COUNT] = {
    [SLOWER] = "slower", [FASTER] = "faster", [UNSURE] = "unsure", [SAME] = "same"};

struct change {
    const struct named_figure *baseline, *current; // one is NULL if the figure was added or removed
    double ratio, margin; // the interval runs from ratio / (1 + margin) to ratio * (1 + margin)
    double slowdown;      // the ratio, turned so that more is worse
    enum change_verdict verdict;
};

// By how much the clocks of the two runs differ, as a fraction of the lower one.
static double clock_change(const struct named_figure *a, const struct named_figure *b) {
    double lower_khz = fmin(a->clock_khz, b->clock_khz);
    double change = lower_khz ? fabs(a->clock_khz - b->clock_khz) / lower_khz : 0;
    return change > clock_noise ? change : 0;
}

// A ratio is uncertain for two reasons: each result's own interval, and the drift between separate
// runs, which no number of samples within one run reveals. These errors are independent, so as
// fractions they add in quadrature. A change counts only if it exceeds their sum.
static struct change judge(const struct named_figure *baseline,
                           const struct named_figure *current) {
    struct change change = {.baseline = baseline,
                            .current = current,
                            .ratio = NAN,
                            .margin = NAN,
                            .slowdown = 1,
                            .verdict = UNSURE};
    if (!baseline || !current)
        return change;
    bool both_known = baseline->value > 0 && current->value > 0;
    if (!both_known || !same_text(baseline->unit, current->unit))
        return change;

    change.ratio = current->value / baseline->value;
    change.slowdown = quantity_more_is_better(current->unit) ? 1 / change.ratio : change.ratio;

    double own = hypot(baseline->margin / baseline->value, current->margin / current->value);
    double usual_drift = hypot(current->drift.fraction,
                               current->drift.floor / fmin(baseline->value, current->value));
    double drift = hypot(usual_drift, hypot(baseline->drift.own / baseline->value,
                                            current->drift.own / current->value));
    change.margin = hypot(own, drift) + clock_change(baseline, current);

    if (change.slowdown > 1 + change.margin)
        change.verdict = SLOWER;
    else if (1 / change.slowdown > 1 + change.margin)
        change.verdict = FASTER;
    else if (fabs(log(change.ratio)) + own <= fmax(same_within, usual_drift))
        change.verdict = SAME;
    return change;
}

static struct change *pair_up(struct named_figure *baseline, struct named_figure *current) {
    struct {
        char *key;
        const struct named_figure *value;
    } *unpaired = NULL;
    FOR_EACH (figure, baseline)
        shput(unpaired, figure->name, figure);

    struct change *changes = NULL;
    FOR_EACH (figure, current) {
        const struct named_figure *twin = shget(unpaired, figure->name);
        if (!figure->incidental || (twin && !twin->incidental))
            arrput(changes, judge(twin, figure));
        shput(unpaired, figure->name, NULL);
    }

    // What is still unpaired was removed.
    FOR_EACH (figure, baseline)
        if (shget(unpaired, figure->name) && !figure->incidental)
            arrput(changes, judge(figure, NULL));
    shfree(unpaired);
    return changes;
}

static const struct named_figure *figure_of(const struct change *change) {
    return change->current ? change->current : change->baseline;
}

// What the gate looks at comes first, and then the largest changes. The others keep their order.
static int compare_changes(const void *a, const void *b) {
    const struct change *first = a, *second = b;
    if (figure_of(first)->for_information != figure_of(second)->for_information)
        return COMPARE(figure_of(first)->for_information, figure_of(second)->for_information);
    if (first->verdict != second->verdict)
        return COMPARE(first->verdict, second->verdict);
    if (first->verdict != SLOWER && first->verdict != FASTER)
        return 0;
    return COMPARE(fabs(log(second->slowdown)), fabs(log(first->slowdown)));
}

static char *note_of(const struct change *change) {
    const struct named_figure *baseline = change->baseline, *current = change->current;
    if (!baseline)
        return xstrdup("added");
    if (!current)
        return xstrdup("removed");
    if (current->remark)
        return xasprintf("is %s", current->remark);
    if (baseline->remark)
        return xasprintf("was %s", baseline->remark);
    if (clock_change(baseline, current))
        return xasprintf("clock was %.0f MHz, is %.0f MHz", baseline->clock_khz / 1e3,
                         current->clock_khz / 1e3);
    if (current->basis)
        return xstrdup(current->basis);
    if (fabs(baseline->count - current->count) > 0) // false for NaN, unlike !=
        return xasprintf("count was %.0f, is %.0f", baseline->count, current->count);
    if (isinf(change->margin))
        return xstrdup("one sample");
    return NULL;
}

static struct cell value_cell(const struct named_figure *figure, struct label *room) {
    if (!figure || isnan(figure->value))
        return null_cell();
    *room = format_quantity(figure->value, figure->unit);
    return text_cell(room->text);
}

static void write_change(struct table *table, const struct change *change) {
    struct label baseline, current;
    AUTO_FREE char *note = note_of(change);
    double factor = isfinite(change->margin) ? 1 + change->margin : NAN;
    table_add_row(table, (struct cell[]){
                             text_cell(figure_of(change)->name),
                             value_cell(change->baseline, &baseline),
                             value_cell(change->current, &current),
                             real_cell(change->ratio),
                             real_cell(change->ratio / factor),
                             real_cell(change->ratio * factor),
                             text_cell(verdict_names[change->verdict]),
                             text_cell(note),
                         });
}

static void append_count(char **line, int count, const char *what) {
    if (!count)
        return;
    AUTO_FREE char *before = *line;
    *line = xasprintf("%s%s%s %s", before, *before ? ", " : "", format_count(count).text, what);
}

static void write_counts(struct result *out, const struct change *changes) {
    int counts[VERDICT_COUNT] = {0}, added = 0, removed = 0;
    FOR_EACH (change, changes) {
        if (!change->baseline)
            added++;
        else if (!change->current)
            removed++;
        else
            counts[change->verdict]++;
    }

    AUTO_FREE char *line = xstrdup("");
    for (enum change_verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        append_count(&line, counts[verdict], verdict_names[verdict]);
    append_count(&line, added, "added");
    append_count(&line, removed, "removed");
    summary_add(out, "%s.", *line ? line : "Nothing to compare");
}

// `why` follows the sentence.
static void write_sentence(struct result *out, const struct change *change, const char *subject,
                           const char *why) {
    AUTO_FREE char *verdict = NULL;
    if (change->verdict == FASTER)
        verdict = xasprintf("%.2f× as fast", 1 / change->ratio);
    else if (change->verdict == SLOWER)
        verdict = xasprintf("%.1f%% slower", 100 * (change->ratio - 1));
    else
        verdict = xstrdup(change->verdict == SAME ? "the same" : "too noisy to tell");
    summary_add(out, "%s took %s, and now takes %s: %s.%s", subject,
                format_ns(change->baseline->value).text, format_ns(change->current->value).text,
                verdict, why);
}

// A figure of the whole run; NULL unless both runs have it.
static const struct change *change_of_run(const struct change *changes, const char *name) {
    FOR_EACH (change, changes)
        if (!figure_of(change)->table && same_text(figure_of(change)->name, name) &&
            isfinite(change->ratio))
            return change;
    return NULL;
}

static void write_verdict(struct result *out, const struct change *changes, const char *name,
                          const char *subject) {
    const struct change *change = change_of_run(changes, name);
    if (change)
        write_sentence(out, change, subject, "");
}

static void explain_change(const struct result *baseline, const struct result *current,
                           const struct change *change, struct result *out) {
    enum { NAME_WIDTH = 60 };
    if (!isfinite(change->ratio) || change->current->origin != FROM_TIMINGS)
        return;
    AUTO_FREE char *why = explanations_compare(
        (struct timed_kernel){.result = baseline, .row = change->baseline->row},
        (struct timed_kernel){.result = current, .row = change->current->row},
        change->verdict == SLOWER || change->verdict == FASTER, out);
    if (!why || !*why)
        return;

    AUTO_FREE char *old_name = name_shorten(change->baseline->name, NAME_WIDTH);
    char *name = name_shorten(change->current->name, NAME_WIDTH);
    if (!same_text(change->baseline->name, change->current->name))
        name = reconcat(name, old_name, ", now ", name, ",", NULL);
    write_sentence(out, change, name, why);
    free(name);
}

// If just one kernel has gone and one has come, the new one is taken for a rewrite of the old.
// Among a program's busiest, it may only have taken the other's place.
static void explain_changes(const struct result *baseline, const struct result *current,
                            const struct change *changes, struct result *out) {
    AUTO_ARRAY const struct named_figure **removed = NULL, **added = NULL;
    FOR_EACH (change, changes) {
        explain_change(baseline, current, change, out);
        if (!change->current)
            arrput(removed, change->baseline);
        if (!change->baseline)
            arrput(added, change->current);
    }
    if (arrlen(removed) == 1 && arrlen(added) == 1 && !result_find(current, "busiest")) {
        struct change rewrite = judge(*removed, *added);
        explain_change(baseline, current, &rewrite, out);
    }
}

static void write_runs(struct result *out, const struct result *baseline,
                       const struct change *changes, const char *fault) {
    if (fault)
        summary_add(out, "The times say little, since %s.", fault);
    if (run_is_incomplete(baseline))
        summary_add(out, "The baseline is incomplete, so it may lack some of its work.");

    write_verdict(out, changes, FIGURE_STEP, "A step");
    const struct change *step = change_of_run(changes, FIGURE_STEP);
    const struct change *best = change_of_run(changes, FIGURE_BEST_STEP);
    if (step && best && best->verdict != step->verdict && best->verdict != UNSURE)
        write_sentence(out, best, "Without the host's noise, it", "");
    write_verdict(out, changes, FIGURE_LOOP, "The steps differ in size. The whole loop");
    write_verdict(out, changes, FIGURE_RUN, "From its first launch to its last work, the run");
    write_verdict(out, changes, FIGURE_GPU_WORK, "All the GPU's work");
}

static void write_conditions(struct result *out, const struct result *baseline,
                             const struct result *current) {
    static const struct {
        const char *key, *name;
    } conditions[] = {
        {"gpu", "GPU"}, {"driver", "driver"}, {"toolkit", "toolkit"}, {"cache", "cache mode"}};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const char *key = conditions[i].key;
        const char *before = result_text(baseline, key), *after = result_text(current, key);
        if (before && after && !same_text(before, after))
            summary_add(out, "The %s differs, which may explain any change: it was %s, and is %s.",
                        conditions[i].name, before, after);
        if (after)
            result_set_text(out, key, after);
    }

    const char *old_evidence = result_text(baseline, "evidence");
    const char *new_evidence = result_text(current, "evidence");
    if (old_evidence && new_evidence && !same_text(old_evidence, new_evidence))
        summary_add(out,
                    "Only one of the two had counters, so their findings may differ for that.");
}

static int check_has_figures(const struct result *result, const struct named_figure *figures,
                             const char *which) {
    if (figures)
        return STATUS_OK;
    if (run_is_incomplete(result))
        return fail(STATUS_INPUT, "the %s is incomplete, and ends before any traced work", which);
    return fail(STATUS_INPUT, "the %s holds no timings, probes or traced work", which);
}

static int check_comparable(const struct named_figure *before, const struct named_figure *after) {
    static const char *const origins[] = {
        [FROM_TIMINGS] = "timings", [FROM_PROBES] = "probes", [FROM_TRACE] = "a trace"};
    if (before->origin != after->origin)
        return fail(STATUS_INPUT, "the first holds %s and the second %s", origins[before->origin],
                    origins[after->origin]);
    return STATUS_OK;
}

static bool has_broken(const struct change *change) {
    if (!change->baseline || !change->current)
        return false;
    return change->current->broken && isfinite(change->baseline->value);
}

static struct comparison sum_up(const struct change *changes) {
    struct comparison comparison = {0};
    FOR_EACH (change, changes) {
        if (isfinite(change->ratio))
            comparison.compared++;
        if (has_broken(change))
            comparison.broken++;
        if (change->verdict == SLOWER && !figure_of(change)->for_information)
            comparison.worst_slowdown = fmax(comparison.worst_slowdown, change->slowdown - 1);
    }
    return comparison;
}

int results_compare(const struct result *baseline, const struct result *current, struct result *out,
                    struct comparison *comparison) {
    AUTO_FIGURES struct named_figure *before = figures_of(baseline);
    AUTO_FIGURES struct named_figure *after = figures_of(current);
    TRY(check_has_figures(baseline, before, "first"));
    TRY(check_has_figures(current, after, "second"));
    TRY(check_comparable(before, after));

    figures_make_alike(baseline, current, before, after);
    runs_add_figures(baseline, current, &before, &after);
    figures_name(before, after);
    AUTO_ARRAY struct change *changes = pair_up(before, after);
    SORT_ARRAY(changes, compare_changes);

    *comparison = sum_up(changes);
    AUTO_FREE char *fault = runs_new_fault(baseline, current);
    snprintf(comparison->fault, sizeof comparison->fault, "%s", fault ? fault : "");

    write_runs(out, baseline, changes, fault);
    write_counts(out, changes);
    explain_changes(baseline, current, changes, out);
    write_conditions(out, baseline, current);
    causes_add(baseline, current, out);
    struct table *table = result_table(out, &changes_spec);
    FOR_EACH (change, changes)
        write_change(table, change);
    return STATUS_OK;
}
