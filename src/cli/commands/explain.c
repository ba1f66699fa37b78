#include "base/containers.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/subject_options.h"
#include "cli/terminal.h"
#include "counters/catalogue.h"
#include "counters/profiler.h"
#include "explain/explanation.h"
#include "explain/whole_program.h"
#include "session/session.h"
#include "worker/worker.h"

#define TABLES SESSION_TABLES " explanations roofline lines source instructions metrics kernels"
// The verdicts come last, where the eye lands.
#define SHOWN "summary timings source metrics findings explanations"

static int cache;
static int64_t budget_ns = -1;
static const char **metric_lists, *chip;
static bool listing, no_counters;

static const struct option_spec specs[] = {
    {"cache", 0, OPTION_CHOICE, &cache, CACHE_MODES,
     "Whether L2 is emptied before each launch (default: cold)"},
    {"no-counters", 0, OPTION_FLAG, &no_counters, NULL,
     "Use none, and work from the kernel's accesses, as happens where they are refused"},
    {"metrics", 0, OPTION_LIST, &metric_lists, "NAME[,NAME]",
     "Also read these counters, by NVIDIA's name or by nvprof's"},
    {"list-metrics", 0, OPTION_FLAG, &listing, NULL,
     "List the metrics whose name or description has all the words given"},
    {"chip", 0, OPTION_TEXT, &chip, "NAME",
     "List those of this chip, such as GH100 or AD102, which needs no GPU"},
};

static const struct option_group counter_options = OPTION_GROUP("Counters", specs);

static const struct option_spec whole_specs[] = {
    {"budget", 0, OPTION_DURATION, &budget_ns, "TIME",
     "Try other launch shapes for this long, or not at all with 0 (default: 2s a kernel)"},
};

static const struct option_group whole_options = OPTION_GROUP("A whole program", whole_specs);

static int list_metrics(const struct operands *operands) {
    TRY(output_check("metric_names"));
    AUTO_FREE char *own_chip = NULL;
    if (!chip && gather_chip_name(subject_device(), &own_chip))
        return fail(STATUS_NO_GPU, "%s; or name a chip with --chip", failure_message());
    TRY(counters_try_and_load(&(uint32_t){0}));

    AUTO_CATALOGUE struct catalogue catalogue = {0};
    AUTO_RESULT struct result result = {0};
    TRY(catalogue_open(&catalogue, chip ? chip : own_chip));
    TRY(catalogue_list(&catalogue, operands->words, &result));
    result_set_text(&result, "chip", chip ? chip : own_chip);
    return output_finish(&result, "explain", NULL);
}

// The names point into the command line, which this cuts at its commas.
static const char **split_metrics(void) {
    const char **names = NULL;
    FOR_EACH (list, metric_lists)
        for (char *rest = (char *)*list, *name; (name = strtok_r(rest, ", ", &rest));)
            arrput(names, name);
    return names;
}

// Anything that names a kernel, or another form of one, asks about kernels and not the program.
static bool is_whole_program(const struct subject_request *request) {
    const struct shape_texts *shape = &request->shape;
    return request->program && !request->kernels && !request->edited_file && !shape->grid &&
           !shape->threads && !shape->block && !shape->shared && !shape->cluster;
}

static int explain(const struct subject_request *request, const char **metrics) {
    AUTO_SUBJECT struct subject subject = {0};
    AUTO_RESULT struct result result = {0};
    TRY(subject_open(request, &subject));
    __attribute__((cleanup(entry_times_clear))) struct entry_time *times = NULL;
    struct session_options timing = {.cache = cache, .show_progress = progress};
    int status = session_run_opened(&subject, &timing, &result, &times);
    if (!result_find(&result, "timings"))
        return status;

    struct failure failure = failure_save();
    struct explain_options options = {
        .cache = cache, .no_counters = no_counters, .metrics = metrics, .show_progress = progress};
    explain_subject(&subject, times, &options, &result);
    const char *shown = SHOWN;
    if (request->busiest_only) {
        struct whole_program_options whole = {
            .cache = cache, .budget_ns = budget_ns, .show_progress = progress};
        whole_program_rank(&subject, times, &whole, &result);
        shown = metrics ? "metrics " WHOLE_PROGRAM_SHOWN : WHOLE_PROGRAM_SHOWN;
    }

    TRY(output_finish(&result, "explain", shown));
    failure_restore(&failure);
    return worker_interrupted() ? 128 + worker_interrupted() : status;
}

static int run(const struct operands *operands) {
    AUTO_ARRAY const char **metrics = split_metrics();
    if (listing || (arrlen(metrics) == 1 && same_text(metrics[0], "list")))
        return list_metrics(operands);
    if (chip)
        return fail(STATUS_INPUT, "--chip goes with --list-metrics");
    if (metrics && no_counters)
        return fail(STATUS_INPUT, "--metrics reads counters, which --no-counters rules out");

    const struct subject_request *typed;
    TRY(subject_request_from(operands, &typed));
    struct subject_request request = *typed;
    request.command = "explain";
    request.busiest_only = is_whole_program(&request);
    if (budget_ns >= 0 && !request.busiest_only)
        return fail(STATUS_INPUT, "--budget is for a whole program, without -k, --with or a shape; "
                                  "`gpulap tune` tries the shapes of a kernel that you name");

    TRY(output_check(request.busiest_only ? TABLES " busiest" : TABLES));
    TRY(gather_check_metrics((int)request.device, metrics));
    return explain(&request, metrics);
}

const struct command explain_command = {
    .name = "explain",
    .place = 70,
    .summary = "Say why a kernel takes as long as it does, line by line",
    .usage = "FILE [NAME=VALUE...] [OPTIONS]\n"
             "[OPTIONS] -- PROGRAM [ARGUMENT...]\n"
             "--list-metrics [WORD...]",
    .description =
        "Times and checks each kernel as bench does, and then runs it under the GPU's counters. "
        "Shows its source with each line's time and memory traffic, and its share of what the card "
        "can do. Names what costs most, with a fix and the gain to expect. -r instructions shows "
        "the machine code, and -r roofline each precision.\n"
        "Where counters are not allowed, it works from the kernel's accesses and instructions.\n"
        "Given a program and no -k, it takes the kernels that make up most of the GPU's time, "
        "tries "
        "other launch shapes too, and lists the changes that gain the whole program most. -k '*' "
        "takes every kernel.\n"
        "For the source of a program's own kernels, compile the program with -lineinfo.",
    .examples = "gpulap explain tiles.cu -k 'tile*' 'out=out[1024]' --grid 1 --block 32,32\n"
                "gpulap explain -- ./app\n"
                "gpulap explain -k sum2d -- ./app\n"
                "gpulap explain -k sum2d --metrics gld_efficiency,dram__bytes_read.sum -- ./app\n"
                "gpulap explain --list-metrics bank conflict",
    .groups = {SUBJECT_GROUPS, &counter_options, &whole_options, &print_options, &save_options},
    .run = run,
};
