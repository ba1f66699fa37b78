#include "session/results/results.h"

#include "base/containers.h"
#include "base/names.h"
#include "session/results/findings.h"
#include "session/results/headline.h"
#include "session/results/heat_map.h"
#include "table/summary.h"

#include <math.h>

enum { MAX_HEADLINED_PROBLEMS = 8 };

static const struct refusal *refusals_of(const struct session *session) {
    return session->subject ? session->subject->refusals : NULL;
}

static void write_rows(const struct session *session, const struct ranked_trial *ranked,
                       struct result *result) {
    AUTO_ARRAY struct timing_row *rows = NULL;
    AUTO_NAMES char **names = NULL;
    FOR_EACH (item, ranked)
        arrput(rows, item->row);
    FOR_EACH (refusal, refusals_of(session)) {
        arrput(names, name_without_signature(refusal->name));
        arrput(rows, ((struct timing_row){.kernel = arrlast(names),
                                          .check = CHECK_FAILED,
                                          .reason = refusal->reason,
                                          .ratio = NAN}));
    }
    timings_write(result, rows, arrlenu(rows), session->options->cache);
}

static bool has_good_relative(const struct ranked_trial *ranked, const struct trial *trial) {
    FOR_EACH (other, ranked)
        if (trial_is_good(other->trial) && other->trial->entry == trial->entry)
            return true;
    return false;
}

// A configuration that a sweep rejects is only a row, as long as another of its kernel works.
static const struct trial *find_culprit(const struct session *session,
                                        const struct ranked_trial *ranked) {
    bool swept = session->sweep->axes || session->options->tuning;
    FOR_EACH (item, ranked) {
        const struct trial *trial = item->trial;
        if (!trial_is_good(trial) &&
            (!swept || trial->is_subject || !has_good_relative(ranked, trial)))
            return trial;
    }
    return NULL;
}

static void add_remarks(const struct session *session, struct result *result) {
    const struct session_state *state = session->state;
    if (state->gpu.sms)
        summary_add(result, "On %s, with a %s cache.", state->gpu.name,
                    cache_mode_name(session->options->cache));
    if (state->resumed)
        summary_add(result,
                    "%zu configuration%s taken over from an earlier run; --fresh starts anew.",
                    state->resumed, state->resumed == 1 ? " was" : "s were");
    if (state->untried)
        summary_add(
            result,
            "The budget left %s configuration%s untried; the same command goes on from here.",
            format_count((int64_t)state->untried).text, plural((int64_t)state->untried));
    if (state->problem < session->problem_count)
        summary_add(result,
                    "This is a part, cut short: its times are coarse, and no winner is confirmed.");

    for (size_t i = 0; session->subject && i < arrlenu(session->subject->remarks); i++)
        summary_add(result, "%s", session->subject->remarks[i]);
    for (size_t i = 0; i < state->remark_count; i++)
        summary_add(result, "%s", state->remarks[i]);
}

static void describe_problem(const struct session *session, struct problem_ranking ranking,
                             struct result *result) {
    const struct session_options *options = session->options;
    findings_add_identical(ranking, result);
    if (ranking.first->trial->problem >= session->state->problem)
        return;

    bool headlined = !options->tuning && session->problem_count <= MAX_HEADLINED_PROBLEMS;
    if (headlined)
        headline_bench(ranking, result);
    if (headlined || options->dry_run)
        headline_rejected(ranking, result);

    size_t entries = 0;
    FOR_EACH_RANKED (item, ranking)
        entries = MAX(entries, item->trial->entry + 1);
    for (size_t entry = 0; options->tuning && entry < entries; entry++) {
        headline_tune(ranking, entry, result);
        heat_map_add(session->sweep, ranking, entry, result);
    }
    headline_sustained(ranking, result);
}

// Gives an stb_ds array.
static struct problem_ranking *split_by_problem(const struct ranked_trial *ranked) {
    struct problem_ranking *rankings = NULL;
    FOR_EACH (item, ranked) {
        if (item == ranked || item->row.group != item[-1].row.group)
            arrput(rankings, (struct problem_ranking){.first = item});
        arrlast(rankings).end = item + 1;
    }
    return rankings;
}

void results_list_searches(const struct session *session, struct shape_search **searches) {
    AUTO_ARRAY struct ranked_trial *ranked = ranking_list(session);
    AUTO_ARRAY struct problem_ranking *rankings = split_by_problem(ranked);
    FOR_EACH (ranking, rankings)
        if (ranking->first->trial->problem < session->state->problem)
            arrput(*searches, headline_search(*ranking));
}

int results_write(const struct session *session, struct result *result) {
    AUTO_ARRAY struct ranked_trial *ranked = ranking_list(session);
    result_table(result, &summary_spec);
    write_rows(session, ranked, result);
    result_table(result, &heat_map_spec);
    result_table(result, &launches_spec);
    if (session->subject && session->kind->report)
        session->kind->report(session->subject, result);
    result_table(result, &findings_spec);
    findings_add_flaws(session, ranked, result);

    AUTO_ARRAY struct problem_ranking *rankings = split_by_problem(ranked);
    FOR_EACH (ranking, rankings)
        describe_problem(session, *ranking, result);
    add_remarks(session, result);

    if (!ranked && refusals_of(session))
        return fail(STATUS_SUBJECT, "%s", refusals_of(session)->reason);
    const struct trial *culprit = find_culprit(session, ranked);
    if (!culprit)
        return STATUS_OK;
    AUTO_FREE char *title = trial_title(culprit);
    return fail(STATUS_SUBJECT, "%s %s: %s", title, trial_complaint(culprit),
                culprit->outcome.reason);
}
