#include "compare/changes.h"

#include "base/containers.h"
#include "base/status.h"
#include "compare/figures.h"
#include "render/quantity.h"
#include "table/summary.h"

#include <math.h>

// "same" promises that no larger change can hide in the two results' own intervals.
static const double SAME_WITHIN = 0.05;

// In the order in which they are shown.
enum verdict { SLOWER, FASTER, UNSURE, SAME, VERDICTS };
static const char *const verdicts[] = {"slower", "faster", "unsure", "same"};

struct change {
    const struct named_figure *base, *new; // one is NULL if the figure was added or removed
    double ratio, reach;                   // the interval is ratio ÷ and × (1 + reach)
    double slowdown;                       // the ratio, turned so that more is worse
    enum verdict verdict;
};

static struct change judge(const struct named_figure *base, const struct named_figure *new) {
    struct change change = {base, new, NAN, NAN, 1, UNSURE};
    if (!base || !new || !(base->value > 0 && new->value > 0) || !same_text(base->unit, new->unit))
        return change;
    change.ratio = new->value / base->value;
    bool more_is_better = ends_with(new->unit, "/s") || same_text(new->unit, "entries");
    change.slowdown = more_is_better ? 1 / change.ratio : change.ratio;
    double own = hypot(base->margin / base->value, new->margin / new->value);
    double drift = hypot(new->drift, new->drift_floor / fmin(base->value, new->value));
    change.reach = hypot(own, drift);
    if (change.slowdown > 1 + change.reach)
        change.verdict = SLOWER;
    else if (1 / change.slowdown > 1 + change.reach)
        change.verdict = FASTER;
    else if (fabs(log(change.ratio)) + own <= fmax(SAME_WITHIN, drift))
        change.verdict = SAME;
    return change;
}

static struct change *pair_up(struct named_figure *base, struct named_figure *new) {
    struct {
        char *key;
        const struct named_figure *value;
    } *unpaired = NULL;
    FOR_EACH (figure, base)
        shput(unpaired, figure->name, figure);
    struct change *changes = NULL;
    FOR_EACH (figure, new) {
        const struct named_figure *twin = shget(unpaired, figure->name);
        if (!figure->incidental || (twin && !twin->incidental))
            arrput(changes, judge(twin, figure));
        shput(unpaired, figure->name, NULL);
    }
    FOR_EACH (figure, base)
        if (shget(unpaired, figure->name) && !figure->incidental)
            arrput(changes, judge(figure, NULL));
    shfree(unpaired);
    return changes;
}

// The largest changes come first, and the others keep their order.
static int compare_changes(const void *a, const void *b) {
    const struct change *first = a, *second = b;
    if (first->verdict != second->verdict || first->verdict > FASTER)
        return COMPARE(first->verdict, second->verdict);
    return COMPARE(fabs(log(second->slowdown)), fabs(log(first->slowdown)));
}

static char *note_of(const struct change *change) {
    const struct named_figure *base = change->base, *new = change->new;
    if (!base || !new)
        return xstrdup(base ? "removed" : "added");
    if (new->remark || base->remark)
        return xasprintf("%s %s", new->remark ? "is" : "was",
                         new->remark ? new->remark : base->remark);
    if (fabs(base->count - new->count) > 0)
        return xasprintf("count was %.0f, is %.0f", base->count, new->count);
    return isinf(change->reach) ? xstrdup("one sample") : NULL;
}

static struct cell value_cell(const struct named_figure *figure, struct label *room) {
    if (!figure || isnan(figure->value))
        return null_cell();
    *room = format_quantity(figure->value, figure->unit);
    return text_cell(room->text);
}

static void write_change(struct table *table, const struct change *change) {
    struct label base, new;
    AUTO_FREE char *note = note_of(change);
    double factor = isfinite(change->reach) ? 1 + change->reach : NAN;
    table_add_row(table, (struct cell[]){
                             text_cell((change->new ? change->new : change->base)->name),
                             value_cell(change->base, &base),
                             value_cell(change->new, &new),
                             real_cell(change->ratio),
                             real_cell(change->ratio / factor),
                             real_cell(change->ratio * factor),
                             text_cell(verdicts[change->verdict]),
                             text_cell(note),
                         });
}

static void write_counts(struct result *out, const struct change *changes) {
    enum { ADDED = VERDICTS, REMOVED, KINDS };
    size_t counts[KINDS] = {0};
    FOR_EACH (change, changes)
        counts[!change->base ? ADDED : !change->new ? REMOVED : (int)change->verdict]++;
    char line[256] = "";
    for (int kind = 0, used = 0; kind < KINDS; kind++)
        if (counts[kind])
            used += snprintf(line + used, sizeof line - used, "%s%zu %s", used ? ", " : "",
                             counts[kind],
                             kind < VERDICTS ? verdicts[kind]
                             : kind == ADDED ? "added"
                                             : "removed");
    summary_add(out, "%s.", *line ? line : "Nothing to compare");
}

static void write_conditions(struct result *out, const struct result *base,
                             const struct result *new) {
    static const char *const conditions[][2] = {
        {"gpu", "GPU"}, {"driver", "driver"}, {"toolkit", "toolkit"}, {"cache", "cache mode"}};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const char *key = conditions[i][0];
        const char *before = result_text(base, key), *after = result_text(new, key);
        if (before && after && !same_text(before, after))
            summary_add(out, "The %s differs, which may explain any change: it was %s, and is %s.",
                        conditions[i][1], before, after);
        if (after)
            result_set_text(out, key, after);
    }
}

static const char *kind_of(const struct named_figure *figure) {
    const char *table = figure->table->spec->name;
    return same_text(table, "timings") || same_text(table, "probes") ? table : "a trace";
}

int results_compare(const struct result *base, const struct result *new, struct result *out,
                    struct comparison *comparison) {
    AUTO_FIGURES struct named_figure *before = figures_of(base);
    AUTO_FIGURES struct named_figure *after = figures_of(new);
    if (!before || !after)
        return fail(STATUS_INPUT, "the %s holds no timings, probes or traced work",
                    before ? "second" : "first");
    if (!same_text(kind_of(before), kind_of(after)))
        return fail(STATUS_INPUT, "the first holds %s and the second %s", kind_of(before),
                    kind_of(after));
    figures_name(before, after);
    AUTO_ARRAY struct change *changes = pair_up(before, after);
    SORT_ARRAY(changes, compare_changes);
    write_counts(out, changes);
    write_conditions(out, base, new);
    *comparison = (struct comparison){0};
    struct table *table = result_table(out, &changes_spec);
    FOR_EACH (change, changes) {
        write_change(table, change);
        comparison->compared += isfinite(change->ratio);
        comparison->broken += change->base && change->new &&isfinite(change->base->value) &&
                              change->new->remark &&is_one_of(change->new->remark, "wrong failed");
        if (change->verdict == SLOWER)
            comparison->worst_slowdown = fmax(comparison->worst_slowdown, change->slowdown - 1);
    }
    return STATUS_OK;
}
