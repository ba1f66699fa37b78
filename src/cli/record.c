#include "cli/record.h"

#include "base/new_file.h"
#include "base/paths.h"
#include "cli/input.h"
#include "cli/nvprof_compat.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/trace_path.h"
#include "measure/identity.h"
#include "report/headline.h"
#include "report/report.h"
#include "trace/pack.h"
#include "trace/recorder_settings.h"
#include "trace/spool.h"
#include "trace/spool_names.h"
#include "trace/spool_server.h"
#include "trace/spool_window.h"
#include "worker/program.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

struct record_settings recording = {.prints = true};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, &recording.output, "FILE",
     "Where to save the trace (default: the next free traceN.gpulap). %p stands for gpulap's "
     "process id, %h for the host and %q{NAME} for an environment variable"},
    {"api", 0, OPTION_CHOICE, &recording.api, "usual|all|none",
     "Which CUDA calls to record. The usual ones are all but these getters: " MUTED_CALLS},
    {"stacks", 0, OPTION_CHOICE, &recording.stacks, "auto|python|native|none",
     "Which call stack to record with each call. auto takes Python's if the process has one"},
    {"graphs", 0, OPTION_CHOICE, &recording.graphs, "nodes|sampled|whole",
     "How to record a CUDA graph: node by node; so for one launch in 64, with estimates for the "
     "others; or each launch as one piece. The last two slow a graph of short kernels far less"},
    {"trace", 't', OPTION_LIST, &recording.kinds, "osrt",
     "Record blocking libc calls too. CUDA and NVTX are always recorded"},
    {"delay", 'y', OPTION_DURATION, &recording.delay_ns, "TIME", "Start recording after this time"},
    {"duration", 'd', OPTION_DURATION, &recording.duration_ns, "TIME",
     "Stop recording after this time; the program runs on"},
    {"capture-range", 'c', OPTION_CHOICE, &recording.capture_range, "none|cudaProfilerApi|nvtx",
     "Record only between cudaProfilerStart and cudaProfilerStop, or inside an NVTX range"},
    {"nvtx-capture", 'p', OPTION_TEXT, &recording.nvtx_capture, "RANGE",
     "That range, as NAME, DOMAIN:NAME or NAME@DOMAIN"},
};

const struct option_group record_options = OPTION_GROUP("Recording", options);

static int read_kinds(bool *os_calls) {
    static const char unsupported[] =
        "cublas cudnn cusolver cusparse cuda-hw mpi nccl ucx oshmem openacc "
        "openmp opengl vulkan nvvideo python-gil syscall";
    FOR_EACH (list, recording.kinds) {
        AUTO_FREE char *copy = xstrdup(*list);
        for (char *rest = copy, *kind; (kind = strtok_r(rest, ", ", &rest));) {
            if (same_text(kind, "osrt"))
                *os_calls = true;
            else if (is_one_of(kind, unsupported))
                notice("-t %s cannot be honoured; the CUDA calls, kernels and NVTX ranges of any "
                       "library are still recorded",
                       kind);
            else if (!is_one_of(kind, "cuda cuda-sw nvtx"))
                return fail(STATUS_INPUT, "-t takes cuda, nvtx or osrt, not '%s'", kind);
        }
    }
    return STATUS_OK;
}

static int check_usage(const struct operands *operands, bool *os_calls) {
    if (!operands->program)
        return fail(STATUS_INPUT, "name the program to run, as in `gpulap trace -- ./app`");
    if (recording.nvtx_capture && recording.capture_range == CAPTURE_NONE)
        recording.capture_range = CAPTURE_NVTX;
    if ((recording.capture_range == CAPTURE_NVTX) != (recording.nvtx_capture != NULL))
        return fail(STATUS_INPUT, "--capture-range nvtx and --nvtx-capture RANGE go together");

    nvprof_compat_apply();
    TRY(read_kinds(os_calls));
    TRY(filter_options_check());
    return output_check(report_tables);
}

// Adds to a variable that is a list with colons.
static void append_to_variable(struct program *program, const char *name, const char *last) {
    const char *before = getenv(name);
    if (before && *before)
        program_set(program, name, "%s:%s", before, last);
    else
        program_set(program, name, "%s", last);
}

// nvprof's -e names counters, so a word without a value is passed over.
static void set_variables(struct program *program) {
    FOR_EACH (list, recording.variables) {
        AUTO_FREE char *copy = xstrdup(*list);
        for (char *rest = copy, *value; (value = strtok_r(rest, ",", &rest));) {
            const char *name = strsep(&value, "=");
            if (value)
                program_set(program, name, "%s", value);
            else
                notice("-e %s cannot be honoured: it takes NAME=VALUE, and `gpulap explain "
                       "--metrics` reads counters",
                       name);
        }
    }
}

static void set_capture_range(struct program *program) {
    static const char *const triggers[] = {
        [CAPTURE_NONE] = "", [CAPTURE_PROFILER_API] = "cudaProfilerApi", [CAPTURE_NVTX] = "nvtx"};
    program_set(program, SETTING_TRIGGER, "%s", triggers[recording.capture_range]);

    // The recorder takes NAME or DOMAIN:NAME, so NAME@DOMAIN is turned round.
    const char *range = recording.nvtx_capture ? recording.nvtx_capture : "";
    const char *at = strrchr(range, '@');
    if (!at)
        program_set(program, SETTING_RANGE, "%s", range);
    else if (same_text(at, "@*"))
        program_set(program, SETTING_RANGE, "%.*s", (int)(at - range), range);
    else
        program_set(program, SETTING_RANGE, "%s:%.*s", at + 1, (int)(at - range), range);
}

// 0 if the clock has no say.
static int64_t window_opens_ns(int64_t start_ns) {
    return recording.delay_ns || recording.duration_ns ? start_ns + recording.delay_ns : 0;
}

static void configure_recorder(struct program *program, const char *spool, int64_t start_ns,
                               bool os_calls) {
    static const char *const levels[] = {"usual", "all", "none"};
    static const char *const stacks[] = {"auto", "python", "native", "none"};
    static const char *const graphs[] = {"nodes", "sampled", "whole"};
    AUTO_FREE char *working_folder = getcwd(NULL, 0);
    program_set(program, "NVTX_INJECTION64_PATH", "%s", program->library);
    program_set(program, SETTING_SPOOL, "%s", spool);
    program_set(program, SETTING_API, "%s", levels[recording.api]);
    program_set(program, SETTING_STACKS, "%s", stacks[recording.stacks]);
    program_set(program, SETTING_GRAPHS, "%s", graphs[recording.graphs]);
    program_set(program, SETTING_FOLDER, "%s", working_folder ? working_folder : "");
    program_set(program, SETTING_OPEN_NS, "%" PRId64, window_opens_ns(start_ns));
    program_set(program, SETTING_LENGTH_NS, "%" PRId64, recording.duration_ns);
    set_capture_range(program);

    AUTO_FREE char *server = spool_server_start(spool);
    program_set(program, SETTING_SERVER, "%s", server);

    if (os_calls) {
        // LD_PRELOAD cannot hold a path with spaces; the search path can.
        AUTO_FREE char *folder = path_folder(program->library, 1);
        append_to_variable(program, "LD_LIBRARY_PATH", folder);
        append_to_variable(program, "LD_PRELOAD", "libgpulap-osrt.so");
    }
}

static int start_spool(const char *spool, const struct program *program, int64_t start_ns) {
    AUTO_RESULT struct result machine = {0};
    identify_driver(&machine);

    struct notes notes = {0};
    notes_add(&notes, "program", "%s", lbasename(program->argv[0]));
    notes_add(&notes, "driver", "%s", result_text(&machine, "driver"));
    notes_add(&notes, "start_ns", "%" PRId64, start_ns);
    notes_add(&notes, "to_unix_ns", "%" PRId64, clock_ns(CLOCK_REALTIME) - now_ns());
    if (recording.delay_ns || recording.duration_ns || recording.capture_range)
        notes_add(&notes, "windowed", "1");
    TRY(spool_start(spool, &notes));
    return recording.capture_range ? spool_window_create(spool) : STATUS_OK;
}

// The program's children may outlive it. After Ctrl-C they are on their way out, or never will be.
static void wait_for_children(const char *spool) {
    const int64_t patience_after_ctrl_c_ns = 6 * SECOND_NS;
    int interruptions = program_interruptions();
    int64_t begun_ns = now_ns();
    bool told = false;
    for (;;) {
        int count = spool_writers(spool);
        if (!count || program_interruptions() != interruptions)
            return;
        int64_t waited_ns = now_ns() - begun_ns;
        if (interruptions && waited_ns > patience_after_ctrl_c_ns)
            return;

        if (!told && waited_ns > SECOND_NS) {
            notice("the program has ended, and %d of its processes run on; Ctrl-C stops waiting",
                   count);
            told = true;
        }
        sleep_ns(MIN(waited_ns / 4, 100 * MILLISECOND_NS));
    }
}

static int print_tables(char *path) {
    AUTO_INPUT struct input input = {0};
    progress("reading the trace");
    TRY(input_open(&path, 1, &input));

    const struct trace *trace = &input.trace;
    if (!cuda_process_count(trace)) {
        notice("%s never started CUDA, and neither did a child that kept its environment; there "
               "is no GPU work to show",
               trace->program);
        if (output.format == FORMAT_TEXT && !output.log_file && !output.tables && !trace->ranges &&
            !trace->os_calls)
            return STATUS_OK;
    }
    return input_print(&input);
}

// A run's files, and the program that fills them.
struct recorded_run {
    char *path, *spool;
    struct program program;
    int64_t start_ns;
};

static void recorded_run_clear(struct recorded_run *run) {
    free(run->path);
    free(run->spool);
    program_clear(&run->program);
}

#define AUTO_RECORDED_RUN __attribute__((cleanup(recorded_run_clear)))

static int discard(const struct recorded_run *run, int status) {
    spool_remove(run->spool);
    if (trace_path_is_held(run->path))
        remove(run->path);
    return status;
}

static int prepare(const struct operands *operands, struct recorded_run *run) {
    bool os_calls = false;
    TRY(check_usage(operands, &os_calls));
    if (recording.output) {
        TRY(trace_path_expand(recording.output, &run->path));
        TRY(output_check_apart("-o", run->path, "--log-file", output.log_file));
        TRY(output_check_path(run->path));
    }

    TRY(program_prepare(&run->program, operands->program, RECORDER_LIBRARY));
    TRY(trace_path_claim(&run->path, output.force, &run->spool));

    run->start_ns = now_ns();
    set_variables(&run->program);
    configure_recorder(&run->program, run->spool, run->start_ns, os_calls);
    int status = start_spool(run->spool, &run->program, run->start_ns);
    return status ? discard(run, status) : STATUS_OK;
}

// `notes` are the run's last. A failure has been told when this returns.
static int save(const struct recorded_run *run, struct time_limits limits, struct notes *notes) {
    int64_t end_ns = now_ns();
    notes_add(notes, "end_ns", "%" PRId64, end_ns);
    spool_window_note(run->spool, limits, end_ns, notes);

    // It may not end gpulap while the spool is the only copy, or is left lying about.
    signal(SIGPIPE, SIG_IGN);
    spool_add_notes(run->spool, notes);

    progress("saving %s", run->path);
    int status = spool_pack(run->spool, run->path, output.force || trace_path_is_held(run->path));
    if (status)
        notice("%s; the trace stays in %s, which `gpulap report` can read", failure_message(),
               run->spool);
    clear_failure();
    return status;
}

static int save_and_print(const struct recorded_run *run) {
    struct time_limits limits =
        time_limits_from(window_opens_ns(run->start_ns), recording.duration_ns);
    int save_status = save(run, limits, &(struct notes){0});

    // Reading the spool would look up every native frame a second time.
    bool has_file = !save_status && !path_is_stream(run->path);
    if (has_file)
        spool_remove(run->spool);
    int print_status = STATUS_OK;
    if (recording.prints)
        print_status = print_tables(has_file ? run->path : run->spool);
    if (print_status)
        notice("%s", failure_message());
    clear_failure();
    if (save_status)
        return save_status;

    if (has_file)
        notice("saved the trace as %s", run->path);
    else
        spool_remove(run->spool);
    return print_status;
}

int record_program(const struct operands *operands) {
    AUTO_RECORDED_RUN struct recorded_run run = {0};
    TRY(prepare(operands, &run));
    int status = program_start(&run.program);
    if (status)
        return discard(&run, status);

    int exit_code = program_wait(&run.program);
    wait_for_children(run.spool);
    status = save_and_print(&run);
    return exit_code ? exit_code : status;
}

// `absent_ns` if the parent has died.
static int64_t read_time_ns(int64_t absent_ns) {
    char line[32];
    return fgets(line, sizeof line, stdin) ? strtoll(line, NULL, 10) : absent_ns;
}

int record_parent(const struct operands *operands) {
    AUTO_RECORDED_RUN struct recorded_run run = {0};
    TRY(prepare(operands, &run));
    signal(SIGPIPE, SIG_IGN);
    FOR_EACH (variable, run.program.variables)
        printf("%s%c", *variable, '\0');
    putchar('\0');
    fflush(stdout);

    struct time_limits window = {.opens_ns = read_time_ns(0)};
    if (!window.opens_ns)
        return discard(&run, STATUS_OK);
    window.closes_ns = read_time_ns(INT64_MAX);

    struct notes notes = {0};
    notes_add(&notes, "windowed", "1");
    TRY(save(&run, window, &notes));
    spool_remove(run.spool);
    return STATUS_OK;
}
