#include "base/containers.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/subject_options.h"
#include "cli/terminal.h"
#include "counters/catalogue.h"
#include "counters/profiler.h"
#include "explain/explanation.h"
#include "session/session.h"
#include "worker/worker.h"

// The verdicts come last, where the eye lands.
#define SHOWN "summary timings source metrics findings explanations"

static int cache;
static const char **metric_lists, *chip;
static bool listing;

static const struct option_spec specs[] = {
    {"cache", 0, OPTION_CHOICE, &cache, CACHE_MODES,
     "Whether L2 is emptied before each launch (default: cold)"},
    {"metrics", 0, OPTION_LIST, &metric_lists, "NAME[,NAME]",
     "Also read these counters, by NVIDIA's name or by nvprof's"},
    {"list-metrics", 0, OPTION_FLAG, &listing, NULL,
     "List the metrics whose name or description has all the words given"},
    {"chip", 0, OPTION_TEXT, &chip, "NAME",
     "List those of this chip, such as GH100 or AD102, which needs no GPU"},
};

static const struct option_group counter_options = OPTION_GROUP("Counters", specs);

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

static int run(const struct operands *operands) {
    AUTO_ARRAY const char **metrics = split_metrics();
    if (listing || (arrlen(metrics) == 1 && same_text(metrics[0], "list")))
        return list_metrics(operands);
    if (chip)
        return fail(STATUS_INPUT, "--chip goes with --list-metrics");
    const struct subject_request *typed;
    TRY(subject_request_from(operands, &typed));
    struct subject_request request = *typed;
    request.command = "explain";
    TRY(output_check(SESSION_TABLES
                     " explanations roofline lines source instructions metrics kernels"));
    TRY(gather_check_metrics((int)request.device, metrics));
    AUTO_SUBJECT struct subject subject = {0};
    AUTO_RESULT struct result result = {0};
    TRY(subject_open(&request, &subject));
    __attribute__((cleanup(entry_times_clear))) struct entry_time *times = NULL;
    struct session_options timing = {.cache = cache, .show_progress = progress};
    int status = session_run_opened(&subject, &timing, &result, &times);
    if (!result_find(&result, "timings"))
        return status;

    struct failure failure = failure_save();
    struct explain_options options = {
        .cache = cache, .metrics = metrics, .show_progress = progress};
    explain_subject(&subject, times, &options, &result);
    TRY(output_finish(&result, "explain", SHOWN));
    failure_restore(&failure);
    return worker_interrupted() ? 128 + worker_interrupted() : status;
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
        "Shows its source with the actual and the ideal shared-memory wavefronts and global "
        "sectors of each line, its share of the card's bandwidth and arithmetic, its occupancy, "
        "and a verdict.\n"
        "For the source of a program's own kernels, compile the program with -lineinfo.",
    .examples = "gpulap explain tiles.cu -k 'tile*' 'out=out[1024]' --grid 1 --block 32,32\n"
                "gpulap explain -k sum2d -- ./app\n"
                "gpulap explain -k sum2d --metrics gld_efficiency,dram__bytes_read.sum -- ./app\n"
                "gpulap explain --list-metrics bank conflict",
    .groups = {SUBJECT_GROUPS, &counter_options, &print_options, &save_options},
    .run = run,
};
