#include "subject/program/program_subject.h"

#include "base/containers.h"
#include "base/tokens.h"
#include "gpu/context.h"
#include "gpu/facts.h"
#include "subject/program/edited.h"
#include "subject/program/entries.h"
#include "subject/program/program_stage.h"
#include "worker/program.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

// The first that tells where a kernel's arguments lie: cuFuncGetParamInfo.
enum { OLDEST_DRIVER_FOR_REPLAY = 12040 };

int program_check_driver(void) {
    if (driver_version() >= OLDEST_DRIVER_FOR_REPLAY)
        return STATUS_OK;
    return fail(STATUS_NO_GPU,
                "replaying a program's launches needs a driver for CUDA 12.4 (release 550) or "
                "later, and this is %s; upgrade it, or name the kernel's source file in place of "
                "the program",
                driver_name().text);
}

static int program_check(const struct subject_request *request) {
    if (request->reference)
        return fail(STATUS_INPUT,
                    "--ref is for a source file; a program's own launch is the reference");
    if (request->device)
        return fail(STATUS_INPUT, "--device is for source files: a launch is replayed on the GPU "
                                  "that the program chose");
    if (request->edited_file && access(request->edited_file, R_OK) != 0)
        return fail(STATUS_INPUT, "cannot read %s: %s", request->edited_file, strerror(errno));
    return STATUS_OK;
}

// The program has its own value wherever a template's argument is swept: "scale<PER>" is launched
// as "scale<*>".
static char *pattern_in_program(const struct subject_request *request, const char *pattern) {
    size_t family = strcspn(pattern, "<");
    char *glob = xstrndup(pattern, family);
    for (const char *at = pattern + family; *at;) {
        AUTO_FREE char *word = xstrndup(at, MAX(name_length(at), 1));
        glob =
            reconcat(glob, glob, names_include((char **)request->swept, word) ? "*" : word, NULL);
        at += strlen(word);
    }
    return glob;
}

static int run_program(struct program *program, struct collector *collector) {
    TRY(collector_start(collector));
    program_set(program, CHANNEL_VARIABLE, "%s", collector->channel);
    // libc holds the stream itself, so its address is among the libraries.
    program_set(program, LIBRARIES_VARIABLE, "%llx", (unsigned long long)stdin);

    int status = program_start(program);
    int exit_code = status ? 0 : program_wait(program);
    program_release_signals();
    collector_stop(collector);

    // Ctrl-C ends only the program, but these are meant for gpulap too.
    if (program_interruptions() && (exit_code == 128 + SIGTERM || exit_code == 128 + SIGHUP))
        return fail(exit_code, "interrupted");
    if (exit_code && collector->notice)
        collector->notice("the program ended with exit code %d", exit_code);
    return status ? STATUS_INPUT : STATUS_OK;
}

static int program_open(struct subject *subject) {
    struct program_state *state = subject->state = xcalloc(1, sizeof *state);
    const struct subject_request *request = &subject->request;
    TRY(program_check(request));
    AUTO_PROGRAM struct program program = {0};
    int status = program_prepare(&program, request->program, "libgpulap-capture.so");
    if (status)
        return status == STATUS_NO_GPU ? status : STATUS_INPUT;
    TRY(program_check_driver());
    TRY(context_check_build());
    if (request->edited_file)
        TRY(edited_compile(subject, program.path));

    FOR_EACH (pattern, request->kernels)
        arrput(state->patterns, pattern_in_program(request, *pattern));
    state->collector = (struct collector){.patterns = (const char **)state->patterns,
                                          .budget.wanted_launch = request->launch,
                                          .budget.busiest_only = request->busiest_only,
                                          .idle_limit_ns = request->idle_limit_ns,
                                          .notice = request->notice};
    TRY(run_program(&program, &state->collector));
    TRY(collector_check(&state->collector));

    entries_list(subject);
    return request->edited_file && subject->entries ? edited_add_entries(subject) : STATUS_OK;
}

static void program_close(struct subject *subject) {
    struct program_state *state = subject->state;
    entries_clear(state);
    edited_clear(state);
    collector_clear(&state->collector);
    names_clear(&state->patterns);
    free(state);
}

// Its arguments are what they were.
static bool program_takes(const struct subject *subject, const char *name) {
    (void)subject, (void)name;
    return false;
}

const struct subject_kind program_kind = {.check = program_check,
                                          .open = program_open,
                                          .close = program_close,
                                          .takes = program_takes,
                                          .report = entries_report,
                                          .before_driver = program_before_driver,
                                          .load = program_load,
                                          .prepare = program_prepare_launch,
                                          .unload = program_unload};
