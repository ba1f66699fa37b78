// `trace` under the name and the flags that people know from other profilers.
#include "base/new_file.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/nvprof_compat.h"
#include "cli/output.h"
#include "cli/record.h"
#include "cli/terminal.h"

static bool from_start = true;

// Flags that gpulap has no switch for. Each row has a name for its variable, the flag and its
// letter, the values that ask for what gpulap does anyway, and why any other cannot be honoured.
#define UNSUPPORTED_FLAGS(X)                                                                       \
    X(sample, "sample", 's', "none", "gpulap does not sample the CPU")                             \
    X(switches, "cpuctxsw", 0, "none", "gpulap does not record context switches")                  \
    X(backtrace, "backtrace", 'b', "none", "gpulap records no call stacks")                        \
    X(cuda_backtrace, "cudabacktrace", 0, "none false", "gpulap records no call stacks")           \
    X(memory, "cuda-memory-usage", 0, "false", "gpulap does not track memory in use")              \
    X(cpu_faults, "cuda-um-cpu-page-faults", 0, "false", "only migrations are recorded")           \
    X(gpu_faults, "cuda-um-gpu-page-faults", 0, "false", "only migrations are recorded")           \
    X(graphs, "cuda-graph-trace", 0, "node", "--graphs says how a graph is recorded")              \
    X(forks, "trace-fork-before-exec", 0, "true", "forked children are always followed")           \
    X(shown, "show-output", 'w', "true", "the program always keeps its output")                    \
    X(range_end, "capture-range-end", 0, "stop repeat", "the program always runs on")              \
    X(stop, "stop-on-exit", 'x', "true", "recording always ends with the program")                 \
    X(kill, "kill", 0, "none", "the program always runs on")                                       \
    X(export, "export", 0, "none", "run `gpulap export` on the trace afterwards")                  \
    X(sampled, "gpu-metrics-devices", 0, "none", "`gpulap explain` reads counters")                \
    X(metrics, "metrics", 'm', "", "`gpulap explain --metrics` reads counters")                    \
    X(events, "events", 0, "", "`gpulap explain --metrics` reads counters")                        \
    X(wait, "wait", 0, "all", "gpulap always waits for the program's children")                    \
    X(python, "python-sampling", 0, "false", "gpulap does not sample the CPU")                     \
    X(flush, "flush-on-cudaprofilerstop", 0, "", "gpulap saves its records as it goes")            \
    X(interval, "cuda-flush-interval", 0, "", "gpulap saves its records as it goes")               \
    X(stop_on_end, "stop-on-range-end", 0, "false", "the program always runs on")                  \
    X(devices, "devices", 0, "all", "every GPU is recorded; CUDA_VISIBLE_DEVICES picks among them")

#define X(variable, name, letter, honoured, reason) static const char *variable##_value;
UNSUPPORTED_FLAGS(X)
#undef X

// clang-format off
static const struct option_spec options[] = {
    {"stats", 0, OPTION_SWITCH, &recording.prints, "true|false", "Print the tables (default: true)"},
    {"force-overwrite", 'f', OPTION_SWITCH, &output.force, "true|false", "Replace files that exist"},
    {"env-var", 'e', OPTION_LIST, &recording.variables, "NAME=VALUE,...",
     "Set these in the program's environment"},
    {"profile-from-start", 0, OPTION_SWITCH, &from_start, "on|off",
     "With off, the same as -c cudaProfilerApi"},
#define X(variable, name, letter, honoured, reason)                                                \
    {name, letter, OPTION_TEXT, &variable##_value, "VALUE", "No effect: " reason},
    UNSUPPORTED_FLAGS(X)
#undef X
};
// clang-format on

static const struct option_group profile_options = OPTION_GROUP("From other profilers", options);

static void say_if_ignored(const char *name, const char *value, const char *honoured,
                           const char *reason) {
    if (value && !is_one_of(value, honoured))
        notice("--%s=%s cannot be honoured: %s", name, value, reason);
}

static int run(const struct operands *operands) {
#define X(variable, name, letter, honoured, reason)                                                \
    say_if_ignored(name, variable##_value, honoured, reason);
    UNSUPPORTED_FLAGS(X)
#undef X

    if (!from_start)
        recording.capture_range = CAPTURE_PROFILER_API;

    AUTO_FREE char *named = NULL;
    if (recording.output && !ends_with(recording.output, ".gpulap") &&
        !path_is_stream(recording.output)) {
        named = concat(recording.output, ".gpulap", NULL);
        recording.output = named;
    }
    return record_program(operands);
}

const struct command profile_command = {
    .name = "profile",
    .place = 200,
    .summary = "trace, with the flags of other profilers",
    .usage = "[OPTIONS] [--] PROGRAM [ARGUMENT...]",
    .description =
        "The same as trace, except that -f takes a value and -o adds the ending .gpulap. "
        "A flag that cannot be honoured says so, and the run goes on.",
    .examples = "gpulap profile --stats=true -t cuda,nvtx -f true -o report ./app\n"
                "gpulap --print-gpu-trace ./app",
    .groups = {&profile_options, &record_options, &print_options, &filter_options, &nvprof_options},
    .program_follows = true,
    .run = run,
};
