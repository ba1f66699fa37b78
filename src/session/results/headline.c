#include "session/results/headline.h"

#include "base/containers.h"
#include "base/string_builder.h"
#include "session/results/launch_line.h"
#include "table/summary.h"

enum { MAX_COMPARED = 4, MAX_TIES_NAMED = 5 };

static const char *const FAMILY_ADVICE[FAMILY_COUNT] = {
    [FAMILY_COVER] = "make the grid cover the same threads as the original's does",
    [FAMILY_STRIDE] = "keep this grid, since the kernel strides over its data",
    [FAMILY_BLOCK_X] = "keep the original's grid",
    [FAMILY_BLOCK_Y] = "keep the original's grid",
    [FAMILY_ROWS] = "make the grid cover the same rows as the original's does",
};

static double median_of(const struct ranked_trial *ranked) {
    return ranked->row.timing.median_ns;
}

// "1.35× as fast as" or "2.1% faster than".
static struct label format_gain(double ratio) {
    struct label label;
    if (ratio < 1.1)
        snprintf(label.text, sizeof label.text, "%.1f%% faster than", (ratio - 1) * 100);
    else
        snprintf(label.text, sizeof label.text, "%.*f× as fast as", ratio < 10 ? 2 : 1, ratio);
    return label;
}

// Its title, and its shape if nothing else tells it from the other.
static char *title_beside(const struct ranked_trial *ranked, const struct ranked_trial *other) {
    const struct trial *trial = ranked->trial;
    char *title = trial_title(trial);
    AUTO_FREE char *others = trial_title(other->trial);
    if (ranked == other || !same_text(title, others))
        return title;
    return reconcat(title, title, " on grid ", format_sides(trial->shape.grid).text, " and block ",
                    format_sides(trial->shape.block).text, NULL);
}

void headline_rejected(struct problem_ranking ranking, struct result *result) {
    size_t named = 0;
    const char *last_doubt = "";
    FOR_EACH_RANKED (item, ranking) {
        const struct trial *trial = item->trial;
        const char *reason = trial->outcome.reason;
        bool doubtful = trial_is_timed(trial) && trial->outcome.check == CHECK_UNCHECKED &&
                        *reason && !same_text(reason, last_doubt);
        // The only row's reason is the command's own message.
        bool rejected = !trial_is_good(trial) && ranking.end - ranking.first > 1;
        if ((!doubtful && !rejected) || named++ >= MAX_COMPARED)
            continue;

        AUTO_FREE char *title = trial_title(trial);
        summary_add(result, "%s %s: %s.", title, doubtful ? "is unchecked" : trial_complaint(trial),
                    reason);
        if (doubtful)
            last_doubt = reason;
    }
}

void headline_bench(struct problem_ranking ranking, struct result *result) {
    const struct ranked_trial *best = ranking.first;
    const struct timing *timing = &best->row.timing;
    if (!best->row.rank)
        return;
    size_t ranked = 0, tied = 0;
    for (; best + ranked < ranking.end && best[ranked].row.rank; ranked++)
        tied += best[ranked].row.rank == 1;

    AUTO_STRING struct string_builder text = {0};
    AUTO_FREE char *title = title_beside(best, ranked > 1 ? best + 1 : best);
    string_add(&text, "%s takes %s ± %s.", title, format_ns(timing->median_ns).text,
               format_ns((timing->ci_high_ns - timing->ci_low_ns) / 2).text);
    for (size_t i = 1; i < MIN(ranked, MAX_COMPARED + 1); i++) {
        AUTO_FREE char *other = title_beside(&best[i], best);
        if (best[i].row.rank == 1)
            string_add(&text, " There is no difference between it and %s.", other);
        else
            string_add(&text, " It is %s %s.",
                       format_gain(median_of(&best[i]) / median_of(best)).text, other);
    }
    if (tied > MAX_COMPARED + 1)
        string_add(&text, " More are tied with it.");
    summary_add(result, "%s", string_text(&text));
}

void headline_sustained(struct problem_ranking ranking, struct result *result) {
    FOR_EACH_RANKED (item, ranking) {
        const struct timing *timing = &item->row.timing;
        const struct sustained *loop = &timing->sustained;
        if (!loop->median_ns)
            continue;

        const struct ranked_trial *other = item == ranking.first ? ranking.end - 1 : ranking.first;
        AUTO_FREE char *title = title_beside(item, other);
        AUTO_STRING struct string_builder text = {0};
        string_add(&text, "In a loop, %s takes %s", title, format_ns(loop->median_ns).text);
        if (timing_changes_in_loop(timing))
            string_add(&text, ", against %s in a short burst", format_ns(timing->median_ns).text);
        if (isnan(loop->watts))
            string_add(&text, ". Its power needs NVML and a longer loop, as with --sustain 3s.");
        else
            string_add(&text, ". The GPU draws %.0f W, which is %s a launch.", loop->watts,
                       format_joules(loop->joules).text);
        summary_add(result, "%s", string_text(&text));
    }
}

// What tuning one kernel came to. Each is the fastest of its kind, or NULL.
struct entry_summary {
    const struct ranked_trial *best, *original, *unchecked, *rejected;
    size_t tried, verified, unchecked_count, deferred_count, rejected_count;
    bool names_grids; // since they do not follow from the blocks
};

static struct entry_summary summarise_entry(struct problem_ranking ranking, size_t entry) {
    struct entry_summary summary = {0};
    FOR_EACH_RANKED (item, ranking) {
        const struct trial *trial = item->trial;
        if (trial->entry != entry)
            continue;
        summary.tried++;
        summary.names_grids |= trial->family != FAMILY_COVER;
        if (is_baseline(trial->purpose))
            summary.original = item;

        if (!trial_is_good(trial)) {
            if (!summary.rejected_count++ ||
                (trial->outcome.has_remedy && !summary.rejected->trial->outcome.has_remedy))
                summary.rejected = item;
        } else if (trial->outcome.check == CHECK_OK) {
            if (!summary.verified++)
                summary.best = item;
        } else if (trial_is_timed(trial)) {
            summary.deferred_count += trial->outcome.deferred;
            if (!summary.unchecked_count++ || median_of(item) < median_of(summary.unchecked))
                summary.unchecked = item;
        }
    }
    return summary;
}

// Two shapes of one build have no variant to tell them apart.
static char *describe(const struct trial *trial, const struct entry_summary *summary) {
    if (trial->swept)
        return xstrdup(trial->variant);
    struct label block = format_sides(trial->shape.block);
    if (summary->names_grids)
        return xasprintf("block %s on %ju blocks", block.text,
                         (uintmax_t)volume(trial->shape.grid));
    return concat("block ", block.text, NULL);
}

static bool ties_with(const struct ranked_trial *ranked, const struct ranked_trial *best) {
    const struct timing *timing = &ranked->row.timing;
    return ranked->row.rank && !timing_beats(&best->row.timing, timing) &&
           timing->outcome != TIMING_DROPPED;
}

static void add_ties(struct problem_ranking ranking, const struct entry_summary *summary,
                     struct string_builder *text) {
    AUTO_STRING_LIST struct string_list ties = {.separator = "; ", .max_listed = MAX_TIES_NAMED};
    for (const struct ranked_trial *other = summary->best + 1; other < ranking.end; other++) {
        if (other->trial->entry != summary->best->trial->entry || !ties_with(other, summary->best))
            continue;
        AUTO_FREE char *name = describe(other->trial, summary);
        string_list_add(&ties, name);
    }
    if (ties.count)
        string_add(text, " Tied with it: %s.", string_list_text(&ties));
}

static void add_gain(const struct entry_summary *summary, struct string_builder *text) {
    const struct ranked_trial *original = summary->original;
    if (!original || !original->row.rank || !original->trial->is_subject) {
        string_add(text, ".");
        return;
    }

    AUTO_FREE char *name = describe(original->trial, summary);
    if (original == summary->best)
        string_add(text, ", which is the original.");
    else if (ties_with(original, summary->best))
        string_add(text, ", no different from the original (%s).", name);
    else
        string_add(text, ", %s the original (%s, %s).",
                   format_gain(median_of(original) / median_of(summary->best)).text, name,
                   format_ns(median_of(original)).text);
}

static void describe_winner(struct problem_ranking ranking, const struct entry_summary *summary,
                            const char *kernel, struct result *result) {
    const struct trial *winner = summary->best->trial;
    AUTO_FREE char *name = describe(winner, summary);
    AUTO_STRING struct string_builder text = {0};
    if (summary->tried == 1 || (summary->verified == 1 && summary->best == summary->original))
        string_add(&text, "%s: keep %s, at %s: %s.", kernel, name,
                   format_ns(median_of(summary->best)).text,
                   summary->tried == 1 ? "there is no other launch to try"
                                       : "no other launch is shown to compute the same");
    else {
        string_add(&text, "%s: the best of %zu is %s at %s", kernel, summary->tried, name,
                   format_ns(median_of(summary->best)).text);
        add_gain(summary, &text);
        add_ties(ranking, summary, &text);
    }
    summary_add(result, "%s", string_text(&text));
}

static void describe_unchecked(const struct entry_summary *summary, struct result *result) {
    const struct ranked_trial *fastest = summary->unchecked;
    AUTO_FREE char *name = describe(fastest->trial, summary);
    if (summary->deferred_count == summary->unchecked_count)
        summary_add(result,
                    "%zu slower one%s unchecked and unranked: the results agree, but the other "
                    "checks are slow, and --watch-all makes them.",
                    summary->unchecked_count, summary->unchecked_count == 1 ? " is" : "s are");
    else
        summary_add(result, "%zu %s unchecked, and left unranked. The fastest is %s at %s: %s.",
                    summary->unchecked_count, summary->unchecked_count == 1 ? "is" : "are", name,
                    format_ns(median_of(fastest)).text, fastest->trial->outcome.reason);
}

static void describe_rejected(const struct entry_summary *summary, struct result *result) {
    AUTO_FREE char *name = describe(summary->rejected->trial, summary);
    summary_add(result, "%zu %s wrong or failed, and left unranked. For %s, %s.",
                summary->rejected_count, summary->rejected_count == 1 ? "was" : "were", name,
                summary->rejected->trial->outcome.reason);
}

void headline_tune(struct problem_ranking ranking, size_t entry, struct result *result) {
    struct entry_summary summary = summarise_entry(ranking, entry);
    const struct ranked_trial *any = summary.best ? summary.best : summary.unchecked;
    bool is_reference = summary.tried == 1 && ranking.end - ranking.first > 1 && summary.original &&
                        summary.original->trial->purpose == PURPOSE_REFERENCE;
    if (!any || is_reference)
        return;

    AUTO_FREE char *family = trial_family(any->trial);
    AUTO_FREE char *kernel =
        trial_title(&(struct trial){.kernel = family, .size = any->trial->size});
    if (any->trial->fixed_block && !any->trial->swept)
        summary_add(
            result,
            "%s: its block (%s) is compiled in, so no other can be tried. Tune it where it is "
            "compiled: in Triton, with num_warps and the block sizes.",
            kernel, format_sides(any->trial->shape.block).text);
    if (!summary.best) {
        summary_add(result, "%s: no launch is recommended. None of them is verified, since %s.",
                    kernel, any->trial->outcome.reason);
        return;
    }
    if (any->trial->fixed_block && summary.tried == 1)
        return;

    describe_winner(ranking, &summary, kernel, result);
    if (summary.unchecked)
        describe_unchecked(&summary, result);
    if (summary.rejected)
        describe_rejected(&summary, result);
    AUTO_FREE char *line = launch_line(summary.best->trial);
    summary_add(result, "Launch: %s", line);
    if (summary.best != summary.original && !summary.best->trial->swept)
        summary_add(result, "On other sizes, %s.", FAMILY_ADVICE[summary.best->trial->family]);
}

struct shape_search headline_search(struct problem_ranking ranking) {
    struct entry_summary summary = summarise_entry(ranking, 0);
    const struct ranked_trial *best = summary.best, *original = summary.original;
    struct shape_search search = {.problem = ranking.first->trial->problem, .tried = summary.tried};
    if (!best || !original || !original->row.rank || ties_with(original, best))
        return search;

    search.original_ns = median_of(original);
    search.best_ns = median_of(best);
    AUTO_FREE char *name = describe(best->trial, &summary);
    AUTO_FREE char *line = launch_line(best->trial);
    struct string_builder text = {0};
    string_add(&text, "With %s it computes the same in %s", name, format_ns(search.best_ns).text);
    add_gain(&summary, &text);
    string_add(&text, " Launch: %s On other sizes, %s.", line, FAMILY_ADVICE[best->trial->family]);
    search.advice = string_take(&text);
    return search;
}
