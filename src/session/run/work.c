#include "session/run/work.h"

#include "session/run/bench.h"
#include "session/run/labels.h"
#include "session/tune/tune.h"
#include "watch/sanitizer.h"

// If a sweep's first point cannot be compiled, points this far through it are tried.
static const double FALLBACKS[] = {0.5, 0.25, 0.75, 0.999};

// A subject that this worker has opened, with the lists of its request, which hold one point's
// values.
struct own_subject {
    struct subject subject;
    const char **bindings, **defines;
};

static size_t end_of_size(const struct sweep *sweep, size_t first) {
    uint64_t class = sweep_class(sweep, sweep->points[first], AXIS_SIZE);
    while (first < arrlenu(sweep->points) &&
           sweep_class(sweep, sweep->points[first], AXIS_SIZE) == class)
        first++;
    return first;
}

size_t session_count_problems(const struct session *session) {
    if (session->subject)
        return session->subject->entries ? arrlast(session->subject->entries).problem + 1 : 0;

    size_t count = 0;
    for (size_t at = 0; at < arrlenu(session->sweep->points); at = end_of_size(session->sweep, at))
        count++;
    return count;
}

static void close_own(struct own_subject *own) {
    subject_close(&own->subject);
    arrfree(own->bindings);
    arrfree(own->defines);
}

static int open_at(const struct sweep *sweep, uint64_t point, struct own_subject *own) {
    struct subject_request request = sweep->request;
    close_own(own);
    FOR_EACH (binding, request.bindings)
        arrput(own->bindings, *binding);
    FOR_EACH (define, request.compile.defines)
        arrput(own->defines, *define);
    sweep_settings(sweep, point, &own->bindings);
    sweep_defines(sweep, point, &own->defines);

    request.bindings = own->bindings;
    request.compile.defines = own->defines;
    return subject_open(&request, &own->subject);
}

static int open_own(struct plan *plan, struct own_subject *own) {
    const struct sweep *sweep = plan->session->sweep;
    worker_progress("compiling %s", request_name(&sweep->request));
    int status = open_at(sweep, plan->opened_point, own);

    struct failure first_failure = failure_save();
    bool may_help = !plan->original_given && first_failure.cause != CAUSE_INCOMPLETE;
    for (size_t i = 0, last = 0; status == STATUS_INPUT && may_help && i < COUNT_OF(FALLBACKS);
         i++) {
        size_t index = (size_t)(FALLBACKS[i] * (double)plan->point_count);
        plan->opened_point = plan->points[index];
        if (index && index != last)
            status = open_at(sweep, plan->opened_point, own);
        last = index;
    }

    if (status)
        failure_restore(&first_failure);
    else
        plan->subject = &own->subject;
    return status;
}

// Sets the first group of the plan's fields.
static int open_problem(struct plan *plan, struct own_subject *own) {
    const struct session *session = plan->session;
    const struct sweep *sweep = session->sweep;
    size_t number = session->state->problem, first = 0;
    for (size_t i = 0; !session->subject && i < number; i++)
        first = end_of_size(sweep, first);
    plan->points = sweep->points + first;
    plan->point_count = end_of_size(sweep, first) - first;
    plan->opened_point =
        sweep_original(sweep, plan->points, plan->point_count, &plan->original_given);
    plan->scope = request_scope(&sweep->request, &sweep->source);

    plan->subject = session->subject;
    if (!plan->subject)
        TRY(open_own(plan, own));
    FOR_EACH (entry, plan->subject->entries)
        if ((!session->subject || entry->problem == number) && !plan->entry_count++)
            plan->entries = entry;
    return STATUS_OK;
}

static struct trial *first_trial_of(struct plan *plan, size_t entry, const char *size) {
    struct session_state *state = plan->session->state;
    const struct subject_request *request = &plan->session->sweep->request;
    if (plan->configs && plan->entry_plans[entry].count) {
        struct config *config = &plan->configs[plan->entry_plans[entry].first];
        if (trial_open(plan, config) == STATUS_OK)
            return config->trial;
    }

    const char *name = request->kernels ? *request->kernels : request_name(request);
    return state_add_trial(state, (struct trial){.problem = state->problem,
                                                 .entry = entry,
                                                 .kernel = state_text(state, name),
                                                 .size = state_text(state, size)});
}

// Its memory could not be set up, or one size of several cannot be expressed.
static void fail_problem(struct plan *plan) {
    struct failure failure = failure_save();
    AUTO_FREE char *size = sweep_label(plan->session->sweep, *plan->points, true);
    for (size_t i = plan->session->state->entry; i < MAX(plan->entry_count, 1); i++) {
        struct trial *trial = first_trial_of(plan, i, size);
        if (!trial)
            continue;
        failure_restore(&failure);
        trial_fail(trial, NULL);
        trial->is_subject &= !size; // other sizes may work
    }
}

// For a subject that is yet to be compiled, the context is made meanwhile. Without a GPU, a named
// architecture still lets the file be compiled and its arguments be checked.
static int wake_gpu(const struct session *session) {
    const struct subject_request *request = &session->sweep->request;
    if (session->options->dry_run)
        return STATUS_OK;

    sanitizer_start();
    if (session->subject)
        return STATUS_OK;
    int status = worker_wake_gpu((int)request->device);
    return request->compile.architecture ? STATUS_OK : status;
}

static int run_problem(struct problem *problem) {
    struct plan *plan = &problem->plan;
    const struct session *session = plan->session;
    struct session_state *state = session->state;
    state->toolkit = plan->subject->toolkit;
    for (size_t i = 0; !session->subject && i < arrlenu(plan->subject->remarks); i++)
        state_remark(state, "%s", plan->subject->remarks[i]);

    if (session->kind->before_driver)
        session->kind->before_driver(plan->entries);
    if (!session->options->dry_run)
        TRY(gpu_describe((int)session->sweep->request.device, &state->gpu));
    TRY(plan_make(plan));

    if (!session->options->tuning || session->options->dry_run)
        return bench_problem(problem);
    for (; state->entry < plan->entry_count; state->entry++) {
        TRY(tune_entry(problem, state->entry));
        state->useless_rounds = 0;
    }
    return STATUS_OK;
}

// What follows a problem.
enum next_step {
    NEXT_PROBLEM, // in this worker
    NEXT_WORKER,  // this problem is done, and ending the process is the quickest way to clear up
    RECOVER,      // a kernel has lost the context; the parent blames it and starts another worker
    ABORT,        // the input or the machine is at fault
};

static bool needs_new_worker(const struct subject *subject, size_t next_problem) {
    FOR_EACH (entry, subject->entries)
        if (entry->needs_own_worker &&
            (entry->problem == next_problem || entry->problem + 1 == next_problem))
            return true;
    return false;
}

static enum next_step work_on_problem(struct problem *problem, struct own_subject *own,
                                      int *status) {
    const struct session *session = problem->plan.session;
    struct session_state *state = session->state;
    *status = open_problem(&problem->plan, own);
    bool one_size_of_many = *status == STATUS_INPUT && state->trial_count;
    if (!*status)
        *status = run_problem(problem);

    enum activity_kind doing = state->activity.kind;
    if (*status == STATUS_SUBJECT && (doing == ACTIVITY_TRIAL || doing == ACTIVITY_ROUND_BASELINE))
        return RECOVER;
    if (*status && *status != STATUS_SUBJECT && !one_size_of_many)
        return ABORT;
    if (*status)
        fail_problem(&problem->plan);

    state->problem++;
    state->entry = 0;
    state->activity.kind = ACTIVITY_NONE;
    state->load_failure = NULL;
    state->useless_rounds = 0;
    bool is_last = state->problem == session->problem_count || state->untried;
    if (*status || is_last || needs_new_worker(problem->plan.subject, state->problem))
        return NEXT_WORKER;
    return NEXT_PROBLEM;
}

int session_work(void *argument, FILE *reply) {
    (void)reply;
    const struct session *session = argument;
    TRY(wake_gpu(session));

    for (;;) {
        struct problem problem = {.plan.session = session};
        struct own_subject own = {0};
        int status;
        switch (work_on_problem(&problem, &own, &status)) {
        case NEXT_PROBLEM:
            problem_unload(&problem);
            plan_clear(&problem.plan);
            close_own(&own);
            break;
        case NEXT_WORKER:
            return STATUS_OK;
        case RECOVER:
            // The next worker finds in the cache what the compilers are making now.
            plan_clear(&problem.plan);
            return status;
        case ABORT:
            return status;
        }
    }
}
