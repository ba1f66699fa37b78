// The program subject: its options, and the one run of the program in which launches are captured.
#include "base/containers.h"
#include "base/names.h"
#include "cli/program.h"
#include "cli/subject_options.h"
#include "cli/terminal.h"
#include "replay/addresses.h"
#include "replay/replay.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static int64_t launch_number = 1, idle_limit_ns = 10 * SECOND_NS;
static const char *edited_file;

static const struct option_spec specs[] = {
    {"launch", 0, OPTION_INTEGER, &launch_number, "N",
     "Take each kernel's Nth launch in the program (default: the first)", 1},
    {"with", 0, OPTION_TEXT, &edited_file, "FILE",
     "Also run this file's version of the kernel, and check it against the program's"},
    {"idle-limit", 0, OPTION_DURATION, &idle_limit_ns, "TIME",
     "Wait this long for the program's earlier GPU work to end (default: 10s)"},
};

const struct option_group program_options = OPTION_GROUP("A program's kernels", specs);

static void show_capture(const struct sighting *sighting) {
    enum { MOST_SHOWN = 8 };
    static int shown;
    AUTO_FREE char *name = name_brief(sighting->name, 60);
    if (shown++ < MOST_SHOWN)
        notice("captured %s%s", name, shown == MOST_SHOWN ? "; any others are not listed" : "");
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
    if (exit_code)
        notice("the program ended with exit code %d", exit_code);
    return status ? STATUS_INPUT : STATUS_OK;
}

int program_subject_open(struct subject *subject) {
    struct replay *replay = subject->state = xcalloc(1, sizeof *replay);
    subject->kind = &replay_kind;
    if (subject->request.device)
        return fail(STATUS_INPUT, "--device is for source files: a launch is replayed on the GPU "
                                  "that the program chose");
    if (edited_file && access(edited_file, R_OK) != 0)
        return fail(STATUS_INPUT, "cannot read %s: %s", edited_file, strerror(errno));
    AUTO_PROGRAM struct program program = {0};
    int status = program_prepare(&program, subject->request.program, "libgpulap-capture.so");
    if (status)
        return status == STATUS_NO_GPU ? status : STATUS_INPUT;
    if (edited_file)
        TRY(replay_compile_edited(subject, edited_file));
    replay->collector =
        (struct collector){subject->request.kernels, launch_number, idle_limit_ns, show_capture};
    TRY(run_program(&program, &replay->collector));
    TRY(collector_check(&replay->collector));
    return replay_list_entries(subject, edited_file);
}
