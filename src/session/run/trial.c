#include "session/run/trial.h"

#include "base/names.h"
#include "cubin/traits.h"
#include "session/run/labels.h"
#include "watch/sanitizer.h"
#include "worker/worker.h"

enum baseline_kind trial_baseline_kind(const struct plan *plan, const struct config *config) {
    return plan->entries[config->entry].role == ENTRY_REFERENCE ? BASELINE_REFERENCE
                                                                : BASELINE_ORIGINAL;
}

static void note_code(const struct entry *entry, struct outcome *outcome) {
    const struct cubin_kernel *code = entry_code(entry);
    if (!code)
        return;
    outcome->registers = code->registers;
    outcome->spill_bytes = code->spill_bytes;
    outcome->static_shared_bytes = code->shared_bytes;
    outcome->code_hash = code->hash;
    outcome->empty = code->empty;
    outcome->debug = entry->cubin->debug;
}

// Shared memory that has been fitted stays as it is, as it would in the program, unless the
// original has another amount on this launch.
static bool keeps_fitted_shared(const struct problem *problem, const struct config *config,
                                const struct entry *entry) {
    const struct entry *own = &problem->plan.entries[config->entry];
    return config->trial->outcome.fitted &&
           entry->base_shape.shared_bytes == own->base_shape.shared_bytes;
}

int trial_run_checks(struct problem *problem, struct config *config, struct trial_check check,
                     struct launch *launch) {
    struct plan *plan = &problem->plan;
    struct trial *trial = config->trial;
    struct verdict *verdict = &plan->session->state->activity.verdict;
    *verdict = (struct verdict){.reason = "not run"};

    AUTO_PLANNED_ENTRY struct entry entry = {0};
    TRY(problem_prepare(problem, config, &entry, launch));
    note_code(&entry, &trial->outcome);
    if (!launch->function)
        return STATUS_OK;
    if (traits_fill_heap(launch->code->traits))
        return fail(STATUS_SUBJECT,
                    "it never frees what it takes with malloc or new, so each launch would be "
                    "slower than the last; `gpulap trace` gives its time in the program");

    struct check_options options = {
        .watch = trial->unwatchable && check.watch != WATCH_NOT ? WATCH_IMPOSSIBLE : check.watch,
        .is_variant = plan->configs->entry == config->entry,
        .run_if_faulty = !plan->session->options->tuning || is_baseline(config->purpose),
        .fits_shared = plan_fits_shared(plan, config, &entry)};
    if (keeps_fitted_shared(problem, config, &entry)) {
        launch->shape.shared_bytes = trial->outcome.shared_bytes;
        options.fits_shared = false;
    }

    struct checker *checker = &problem->device.checker;
    if (check.adopt_as)
        TRY(checker_adopt(checker, launch, check.adopt_as, options.watch, verdict));
    else
        TRY(checker_judge(checker, launch, options, verdict));
    if (entry.has_hidden_launches && !check.adopt_as)
        verdict_doubt(verdict, "the program also runs it in another shape where it cannot be "
                               "captured, as in a graph's conditional node; launch that directly");
    if (!verdict->ran)
        launch->function = NULL;
    return STATUS_OK;
}

static void remark_on_watching(struct session_state *state, const struct trial *trial,
                               const struct verdict *verdict) {
    AUTO_FREE char *name = name_shorten(trial->kernel, 60);
    if (verdict->watched_partly && verdict->check != CHECK_WRONG)
        state_remark(state,
                     "Only the first of %s's accesses were watched for faults, since that is slow; "
                     "--watch-all watches every one, for up to --timeout.",
                     name);
    if (verdict->ran && !verdict->watched && sanitizer_ready())
        state_remark(state, "No memory access was checked: %s.", failure_message());
}

static void take_verdict(struct session_state *state, struct trial *trial, struct trial_check check,
                         const struct launch *launch) {
    const struct verdict *verdict = &state->activity.verdict;
    struct outcome *outcome = &trial->outcome;
    state_keep_flaws(state, trial, verdict);
    // A later worker adopts the baseline again, and what other launches have shown still holds.
    bool is_repeat = trial->judged && (check.watch == WATCH_NOT || trial->rounds_done);
    if (is_repeat && verdict->check != CHECK_WRONG && !outcome->deferred)
        return;

    outcome->check = verdict->check;
    memcpy(outcome->reason, verdict->reason, sizeof outcome->reason);
    outcome->has_remedy = verdict->has_remedy;
    outcome->deferred = check.watch == WATCH_NOT && verdict->check == CHECK_UNCHECKED;
    outcome->fatal_block = *verdict->flaws[FLAW_SHARED_OUT_OF_BOUNDS];
    outcome->read_slices = verdict->read_slices;
    outcome->watch_ns = verdict->watch_ns;
    if (verdict->ran) {
        trial->shape.shared_bytes = outcome->shared_bytes = launch->shape.shared_bytes;
        outcome->fitted = verdict->watched;
    }
    trial->journalled = false;
    remark_on_watching(state, trial, verdict);
}

static int judge(struct problem *problem, struct config *config, struct trial_check check,
                 struct launch *launch) {
    struct session_state *state = problem->plan.session->state;
    TRY(trial_open(&problem->plan, config));
    struct trial *trial = config->trial;
    if (trial->outcome.check == CHECK_FAILED)
        return STATUS_OK;

    state->activity.kind = ACTIVITY_TRIAL;
    state->activity.trial = trial;
    state->activity.caveat =
        config->purpose == PURPOSE_REFERENCE ? problem->plan.entries[config->entry].caveat : NULL;
    int status = trial_run_checks(problem, config, check, launch);
    // A fault is the parent's to record.
    if (problem_is_lost(problem, status))
        return status;

    if (status) {
        trial_fail(trial, NULL);
        launch->function = NULL;
    } else {
        take_verdict(state, trial, check, launch);
    }
    trial->judged = true;
    state->activity.kind = ACTIVITY_NONE;
    return STATUS_OK;
}

int runners_add(struct runner **runners, struct problem *problem, struct config *config,
                struct trial_check check) {
    struct runner runner = {.problem = problem, .config = config};
    int status = judge(problem, config, check, &runner.launch);
    if (!status && runner.launch.function)
        arrput(*runners, runner);
    else
        launch_clear(&runner.launch);
    return status;
}

void runners_clear(struct runner **runners) {
    FOR_EACH (runner, *runners)
        launch_clear(&runner->launch);
    arrfree(*runners);
}

static int enqueue(CUstream stream, void *argument) {
    const struct runner *runner = argument;
    return launch_enqueue(&runner->launch, stream);
}

// So that each sample starts from the memory that the checks started from.
static int rewind_memory(CUstream stream, void *argument) {
    const struct runner *runner = argument;
    return slices_rewind(&runner->problem->device.checker.slices, &runner->launch,
                         runner->config->trial->outcome.read_slices, stream);
}

static int before_sample(size_t index, void *runners) {
    const struct runner *runner = (struct runner *)runners + index;
    runner->problem->plan.session->state->activity.trial = runner->config->trial;
    return worker_check_interruption();
}

static int time_together(struct runner *runners, size_t count, struct timing_options options,
                         struct timing *timings) {
    struct problem *problem = runners->problem;
    const struct session *session = problem->plan.session;
    AUTO_FREE struct timing_case *cases = xcalloc(count, sizeof *cases);
    for (size_t i = 0; i < count; i++)
        cases[i] = (struct timing_case){
            .launch = enqueue, .restore = rewind_memory, .argument = &runners[i]};

    options.cache = session->options->cache;
    options.stream = runners->launch.stream;
    options.limit_ns = checker_timeout_ns(&problem->device.checker);
    options.before_sample = before_sample;
    options.argument = runners;
    session->state->activity =
        (struct activity){.kind = ACTIVITY_TRIAL, .trial = runners->config->trial};
    TRY_CU(cuCtxSynchronize); // the checks use another stream
    TRY(engine_time(problem->device.engine, cases, count, &options, timings));
    session->state->activity.kind = ACTIVITY_NONE;
    return STATUS_OK;
}

int runners_time(struct runner *runners, struct timing_options options) {
    size_t count = arrlenu(runners);
    if (!count)
        return STATUS_OK;
    AUTO_FREE struct timing *timings = xcalloc(count, sizeof *timings);
    TRY(time_together(runners, count, options, timings));

    for (size_t i = 0; i < count; i++) {
        struct trial *trial = runners[i].config->trial;
        trial->outcome.timing = timings[i];
        trial->outcome.timing.host_ns = 0; // which is gpulap's own, and not the user's
        if (timings[i].outcome == TIMING_REFUSED) {
            set_failure(CAUSE_OTHER, "%s", timings[i].reason);
            trial_fail(trial, NULL);
        }
    }
    return STATUS_OK;
}

// A short kernel seldom draws enough power to matter, and a very long one's own samples are a loop.
int64_t trial_loop_ns(const struct session *session, const struct trial *trial) {
    enum { MAX_BRIEF_LOOPS = 4 };
    const double shortest_ns = 400 * MICROSECOND_NS;
    const int64_t brief_ns = 300 * MILLISECOND_NS;
    const struct timing *timing = &trial->outcome.timing;
    if (!trial_is_timed(trial))
        return 0;
    if (session->options->sustain_ns)
        return session->options->sustain_ns;

    bool may_change =
        timing->median_ns >= shortest_ns && timing->median_ns * timing->samples < (double)brief_ns;
    return may_change && session->state->brief_loops < MAX_BRIEF_LOOPS ? brief_ns : 0;
}

int runners_sustain(struct runner *runners) {
    FOR_EACH (runner, runners) {
        const struct session *session = runner->problem->plan.session;
        struct trial *trial = runner->config->trial;
        struct timing_options options = {.sustain_ns = trial_loop_ns(session, trial)};
        if (!options.sustain_ns)
            continue;

        struct timing looped, *timing = &trial->outcome.timing;
        worker_progress("running %.60s in a loop", trial->kernel);
        TRY(time_together(runner, 1, options, &looped));
        timing->sustained = looped.sustained;

        bool asked = session->options->sustain_ns;
        session->state->brief_loops += !asked;
        if (!asked && !timing_changes_in_loop(timing))
            timing->sustained = (struct sustained){0};
    }
    return STATUS_OK;
}
