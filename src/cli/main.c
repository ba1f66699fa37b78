#include "base/containers.h"
#include "base/new_file.h"
#include "base/paths.h"
#include "base/status.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/terminal.h"

#include <signal.h>

static void protect_inputs(const struct operands *operands) {
    output_protect_words(operands->words, operands->count);
    if (!operands->program || !*operands->program)
        return;

    AUTO_FREE char *program = path_of_program(*operands->program);
    output_protect(program);
    output_protect_words(operands->program, (size_t)countargv(operands->program));
}

static bool starts_with_program(const struct operands *operands) {
    AUTO_FREE char *path = arrlen(operands->words) ? path_of_program(*operands->words) : NULL;
    return path;
}

static int run_command(const struct command *command, int argc, char **argv) {
    struct operands operands = {0};
    int status = options_parse(command->groups, command->program_follows, argc, argv, &operands);
    if (!status)
        protect_inputs(&operands);

    if (status && starts_with_program(&operands))
        set_failure(CAUSE_OTHER, "%s; if that is for %s, put -- before the program",
                    failure_message(), *operands.words);
    else if (status)
        set_failure(CAUSE_OTHER, "%s; see `gpulap %s --help`", failure_message(), command->name);
    else if (operands.help)
        help_write_command(stdout, command);
    else
        status = command->run(&operands);
    arrfree(operands.words);
    return status;
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        help_write_overview(stderr);
        return STATUS_INPUT;
    }

    const char *first = argv[1];
    if (same_text(first, "--version")) {
        puts("gpulap " GPULAP_VERSION);
        return STATUS_OK;
    }

    bool help = is_one_of(first, "help --help -h");
    if (help && argc == 2) {
        help_write_overview(stdout);
        return STATUS_OK;
    }

    // As with nvprof: options and a program, with no command.
    if (!help && first[0] == '-')
        return run_command(&profile_command, argc, argv);

    const char *name = help ? argv[2] : first;
    const struct command *command = command_find(name);
    if (!command && strchr(name, '/'))
        return fail(STATUS_INPUT, "a command comes first, as in `gpulap trace -- %s`", name);
    if (!command)
        return fail(STATUS_INPUT, "'%s' is not a command; see `gpulap --help`", name);
    if (help) {
        help_write_command(stdout, command);
        return STATUS_OK;
    }
    return run_command(command, argc - 1, argv + 1);
}

static void stop(int number) {
    new_file_remove_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

static void do_nothing(int number) {
    (void)number;
}

// A signal that gpulap was told to ignore, as under nohup, stays ignored.
static void handle(int number, void (*handler)(int)) {
    if (signal(number, handler) == SIG_IGN)
        signal(number, SIG_IGN);
}

int main(int argc, char **argv) {
    handle(SIGINT, stop);
    handle(SIGTERM, stop);
    handle(SIGHUP, stop);
    // A write past the limit on a file's size then fails with a message. A program that gpulap runs
    // would inherit SIG_IGN, but not a handler.
    handle(SIGXFSZ, do_nothing);

    xmalloc_set_program_name("gpulap");
    int status = run(argc, argv);
    progress_clear();
    if (status && *failure_message())
        notice("%s", failure_message());
    return status;
}
