#include "session/session.h"

#include "args/npy.h"
#include "base/containers.h"
#include "measure/identity.h"
#include "session/results/results.h"
#include "session/run/recovery.h"
#include "session/run/work.h"
#include "session/tune/journal.h"

#include <unistd.h>

static int read_tolerance(const struct subject_request *request, const char *option,
                          const char *text, double *tolerance) {
    struct scope scope = request_scope(request, NULL);
    struct value value;
    if (!text)
        return STATUS_OK;
    if (scope_value(&scope, text, &value) || value.number < 0)
        return fail(STATUS_INPUT, "%s takes a number that is not negative, not '%s'", option, text);
    *tolerance = value.number;
    return STATUS_OK;
}

static int read_comparison(const struct subject_request *request,
                           const struct session_options *options,
                           struct compare_settings *settings) {
    settings->tolerance = -1;
    TRY(read_tolerance(request, "--tolerance", options->tolerance, &settings->tolerance));
    TRY(read_tolerance(request, "--absolute-tolerance", options->absolute_tolerance,
                       &settings->absolute_tolerance));
    FOR_EACH (text, options->comparisons)
        TRY(compare_settings_add(settings, *text));

    FOR_EACH (text, options->expectations) {
        const char *path = strchr(*text, '=');
        AUTO_NPY struct npy file = {0};
        if (!path)
            return fail(STATUS_INPUT, "--expect takes BUFFER=FILE.npy, not '%s'", *text);
        TRY(npy_open(path + 1 + (path[1] == '@'), &file));
    }
    return STATUS_OK;
}

// All that can be refused before a program, the compiler or the GPU has taken its time.
static int check_input(const struct subject_request *request, struct session *session) {
    const struct session_options *options = session->options;
    TRY(read_comparison(request, options, &session->comparison));
    if (!session->kind->makes_memory && (options->expectations || options->dry_run))
        return fail(STATUS_INPUT, "--expect and --dry-run are for a source file; a program's own "
                                  "launch is the reference");
    return session->kind->check(request);
}

static void set_context(const struct session *session, struct result *result) {
    const struct session_state *state = session->state;
    if (state->gpu.sms)
        identify_from_facts(result, &state->gpu);
    if (state->toolkit)
        identify_toolkit(result, state->toolkit);
    result_set_text(result, "program", lbasename(request_name(&session->sweep->request)));
}

static int run_workers(struct session *session) {
    session->state->start_ns = now_ns();
    session->problem_count = session_count_problems(session);
    return recovery_run_workers(session);
}

static int run_and_report(struct session *session, struct result *result) {
    struct session_state *state = session->state;
    const struct session_options *options = session->options;
    AUTO_FREE char *journal = NULL;
    if (options->tuning && !options->dry_run)
        session->journal_path = journal = journal_path(&session->sweep->request, options);
    if (journal && options->fresh)
        unlink(journal);

    int status = run_workers(session);
    if (journal && !status && !state->untried)
        unlink(journal);
    if (status && !(worker_interrupted() && state->trial_count))
        return status;

    struct failure interruption = failure_save();
    set_context(session, result);
    int verdict = results_write(session, result);
    if (!status)
        return verdict;
    failure_restore(&interruption);
    return status;
}

// An entry's last configuration has the shape that the request names.
static void list_times(const struct session *session, const struct subject *subject,
                       struct entry_time **times) {
    const struct session_state *state = session->state;
    for (size_t index = 0, first = 0; index < arrlenu(subject->entries); index++) {
        size_t problem = subject->entries[index].problem;
        if (subject->entries[first].problem != problem)
            first = index;

        const struct trial *last = NULL;
        for (const struct trial *trial = state->trials; trial < state->trials + state->trial_count;
             trial++)
            if (trial->problem == problem && trial->entry == index - first)
                last = trial;
        if (last && timing_known(&last->outcome.timing))
            arrput(*times, ((struct entry_time){.entry = index,
                                                .kernel = xstrdup(last->kernel),
                                                .shape = last->shape,
                                                .median_ns = last->outcome.timing.median_ns,
                                                .gpu = state->gpu}));
    }
}

void entry_times_clear(struct entry_time **times) {
    FOR_EACH (time, *times)
        free(time->kernel);
    arrfree(*times);
}

void shape_searches_clear(struct shape_search **searches) {
    FOR_EACH (search, *searches)
        free(search->advice);
    arrfree(*searches);
}

// A session with what it points to.
struct open_session {
    struct session session;
    struct sweep sweep;
    struct subject own; // unless one was open already
};

static void session_close(struct open_session *open) {
    subject_close(&open->own);
    if (open->session.sweep)
        sweep_clear(&open->sweep);
    compare_settings_clear(&open->session.comparison);
    worker_unshare(open->session.state, sizeof *open->session.state);
}

#define AUTO_SESSION __attribute__((cleanup(session_close)))

// The sweep is read before a program runs, so that a mistake in it does not cost that run.
static int session_open(const struct subject_request *request, const struct subject *opened,
                        const struct session_options *options, struct open_session *open) {
    struct session *session = &open->session;
    *session = (struct session){.options = options, .kind = subject_kind_of(request)};
    TRY(check_input(request, session));
    session->sweep = &open->sweep;
    TRY(sweep_open(&open->sweep, request, options));

    if (!session->kind->makes_memory) {
        if (!opened)
            TRY(subject_open(&open->sweep.request, &open->own));
        session->subject = opened ? opened : &open->own;
    }
    session->state = worker_share(sizeof *session->state);
    return STATUS_OK;
}

int session_run(const struct subject_request *request, const struct session_options *options,
                struct result *result) {
    AUTO_SESSION struct open_session open = {0};
    TRY(session_open(request, NULL, options, &open));
    return run_and_report(&open.session, result);
}

int session_run_opened(const struct subject *subject, const struct session_options *options,
                       struct result *result, struct entry_time **times) {
    AUTO_SESSION struct open_session open = {0};
    TRY(session_open(&subject->request, subject, options, &open));
    int status = run_and_report(&open.session, result);
    list_times(&open.session, subject, times);
    return status;
}

int session_search_shapes(const struct subject *subject, const struct session_options *options,
                          struct shape_search **searches) {
    AUTO_SESSION struct open_session open = {0};
    TRY(session_open(&subject->request, subject, options, &open));
    int status = run_workers(&open.session);
    results_list_searches(&open.session, searches);
    return status;
}
