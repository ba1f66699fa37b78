#include "base/status.h"
#include "base/util.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/report_options.h"
#include "compare/changes.h"

#include <math.h>

static const char *fail_slower;

static const struct option_spec options[] = {
    {"fail-slower", 0, OPTION_TEXT, &fail_slower, "PERCENT",
     "Exit with 1 if a change is `slower` by more than this, as in 3%, or a kernel or run has "
     "broken"},
};

// A bare 0.03 or 3 could mean either, and a gate that guessed wrong would pass everything.
static int read_limit(double *fraction) {
    char *end;
    *fraction = strtod(fail_slower, &end) / 100;
    bool percent = same_text(end, "%") || (!*end && *fraction == 0);
    if (end == fail_slower || !percent || !isfinite(*fraction) || *fraction < 0)
        return fail(STATUS_INPUT, "--fail-slower takes a percentage such as 3%%, not '%s'",
                    fail_slower);
    return STATUS_OK;
}

static int apply_limit(const struct result *result, struct comparison comparison, double limit) {
    if (*comparison.fault)
        return fail(STATUS_SUBJECT, "%s", comparison.fault);
    if (comparison.broken)
        return fail(STATUS_SUBJECT,
                    "%zu of the kernels that worked in the baseline %s wrong or failed now",
                    comparison.broken, comparison.broken == 1 ? "is" : "are");
    if (!comparison.compared)
        return fail(STATUS_INPUT, "the two results have no figure in common, so --fail-slower has "
                                  "nothing to check");
    if (comparison.worst_slowdown <= limit)
        return STATUS_OK;
    return fail(STATUS_SUBJECT, "%s is %.1f%% slower, and the limit is %g%%",
                table_text(result_find(result, "changes"), 0, "name"),
                100 * comparison.worst_slowdown, 100 * limit);
}

static int run(const struct operands *operands) {
    if (operands->count != 2 || operands->program)
        return fail(STATUS_INPUT, "compare takes two result files: the baseline, then the new one");
    double limit = 0;
    if (fail_slower)
        TRY(read_limit(&limit));
    TRY(output_check("summary causes changes kernel_changes"));

    char **paths = operands->words;
    AUTO_INPUT struct input baseline = {0};
    AUTO_INPUT struct input current = {0};
    TRY(input_open(&paths[0], 1, &baseline));
    TRY(input_build_usual(&baseline, COMPARED_TRACE_TABLES, NULL));
    TRY(input_open(&paths[1], 1, &current));
    TRY(input_build_usual(&current, COMPARED_TRACE_TABLES, NULL));

    AUTO_RESULT struct result result = {0};
    struct comparison comparison;
    if (results_compare(&baseline.result, &current.result, &result, &comparison))
        return fail(STATUS_INPUT, "cannot compare %s with %s: %s", paths[0], paths[1],
                    failure_message());

    TRY(output_finish(&result, "compare", output.format == FORMAT_CSV ? "changes" : NULL));
    if (!fail_slower)
        return STATUS_OK;
    return apply_limit(&result, comparison, limit);
}

const struct command compare_command = {
    .name = "compare",
    .place = 90,
    .summary = "Say what became faster or slower between two results",
    .usage = "[OPTIONS] BASE NEW",
    .description =
        "Takes two results of bench, tune, explain, probe or the library, or two traces, and pairs "
        "their "
        "figures by name. A change is `slower` or `faster` only if it exceeds both results' "
        "intervals and the drift between separate runs. Otherwise it is `same`, or `unsure` where "
        "the intervals are too wide to tell. Needs no GPU.\n"
        "Traces are judged by the time of a step or of the run, and by the GPU's work. The "
        "kernels, calls and ranges say what made the difference. Two results of explain also say "
        "why a kernel's time changed: which findings have gone or come, and which counts and lines "
        "differ.",
    .examples = "gpulap compare base.json new.json --fail-slower 3%\n"
                "gpulap compare before.gpulap after.gpulap --format md",
    .groups = {&(const struct option_group)OPTION_GROUP("Comparing", options), &step_options,
               &print_options, &save_options},
    .run = run,
};
