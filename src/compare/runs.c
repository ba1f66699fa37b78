#include "compare/runs.h"

#include "base/containers.h"
#include "table/terms.h"
#include "trace/calls.h"

#include <math.h>

// A sum over a whole run drifts less than any one kernel or call does. The part of a time in which
// the GPU idles is the host's, and drifts more. docs/compare.md lists these figures for users.
static const double busy_drift = 0.015;
static const double idle_drift_in_steps = 0.15;
// Other work on the machine slows a host's code by this much more than its launches show.
static const double disturbed_drift = 0.1;
// Starting CUDA alone takes from 0.1 to 2 s.
static const double start_up_margin_ns = 1.5e9;

static double column_sum(const struct result *result, const char *name, const char *key) {
    const struct table *table = result_find(result, name);
    double sum = 0;
    for (size_t row = 0; table && row < table->row_count; row++)
        sum += table_number(table, row, key);
    return sum;
}

static bool are_near(const struct result *a, const struct result *b, const char *key,
                     double fraction) {
    return fabs(result_number(a, key) - result_number(b, key)) <=
           fraction * fmax(result_number(a, key), result_number(b, key));
}

// A change to the program can make another of its loops the main one. A step is the same thing if
// there are about as many, but for the warm-up, or if it launches about the same work.
static bool have_like_steps(const struct result *a, const struct result *b) {
    if (!(result_number(a, "steps") > 1 && result_number(b, "steps") > 1))
        return false;
    return are_near(a, b, "steps", 0.2) ||
           (are_near(a, b, "step_work_id", 0) && are_near(a, b, "step_launches", 0.25));
}

// Steps of different sizes still add up to the same thing, if they do most of the work of each run.
static bool have_main_loops(const struct result *a, const struct result *b) {
    return result_number(a, "steps") > 1 && result_number(a, "steady_busy_share") > 0.5 &&
           result_number(b, "steps") > 1 && result_number(b, "steady_busy_share") > 0.5;
}

static void add_figure(struct named_figure **figures, const char *name,
                       struct named_figure figure) {
    if (!(figure.value > 0))
        return;

    figure.origin = FROM_TRACE;
    figure.unit = TERM_UNIT_NS;
    for (int level = 0; level < NAME_LEVELS; level++)
        figure.levels[level] = xstrdup(name);
    arrput(*figures, figure);
}

// Pageable copies count for the host, whose memory sets their pace.
static struct drift drift_with_idle(const struct result *result, double idle, double idle_drift) {
    double copies = result_number(result, "copy_ns") /
                    (result_number(result, "copy_ns") + result_number(result, "kernel_ns"));
    double host = idle + (1 - idle) * copies;
    return (struct drift){.fraction = hypot((1 - host) * busy_drift, host * idle_drift),
                          .floor = DRIFT_FLOOR_NS};
}

static struct drift drift_of_time(const struct result *result, double idle_drift) {
    double idle = result_number(result, "steady_idle_ns") / result_number(result, "steady_ns");
    return drift_with_idle(result, idle, idle_drift);
}

// It shows a small change that a noisy host hides in the median: see report/run/best_step.h.
static void add_best_step(const struct result *result, bool for_information,
                          struct named_figure **figures) {
    double step_ns = result_number(result, "best_step_ns");
    double idle = result_number(result, "best_step_idle_ns") / step_ns;
    struct named_figure figure = {
        .value = step_ns,
        .margin = result_number(result, "best_step_margin_ns"),
        .drift = drift_with_idle(result, idle, idle_drift_in_steps),
        .count = NAN,
        .for_information = for_information,
    };
    add_figure(figures, FIGURE_BEST_STEP, figure);
}

// A launch is the same work for the host in both runs, so its time tells the host's speed. Returns
// by what fraction the commonest one has become slower, or 0.
static double host_slowdown(const struct result *baseline, const struct result *current) {
    const struct table *before = result_find(baseline, "cuda_api_sum");
    const struct table *after = result_find(current, "cuda_api_sum");
    double max_calls = 0, slowdown = 0;
    for (size_t row = 0; before && after && row < after->row_count; row++) {
        const char *name = table_text(after, row, "Name");
        if (!(call_traits(name) & CALL_LAUNCHES) ||
            table_number(after, row, "Num Calls") <= max_calls)
            continue;
        for (size_t old = 0; old < before->row_count; old++) {
            if (!same_text(table_text(before, old, "Name"), name))
                continue;
            max_calls = table_number(after, row, "Num Calls");
            slowdown =
                table_number(after, row, "Med (ns)") / table_number(before, old, "Med (ns)") - 1;
        }
    }
    return fmax(slowdown, 0);
}

// How much of the new run's step a disturbed host may account for. That is never more than the time
// in which the GPU idles, nor than what a step takes beyond the best one.
static double host_noise_ns(const struct result *baseline, const struct result *current) {
    double count = result_number(current, "steps");
    double usual_ns =
        fmax(result_number(current, "steady_ns") / count, result_number(current, "step_ns"));
    double best_ns = result_number(current, "best_step_ns");
    double idle_ns = result_number(current, "steady_idle_ns") / count;
    double slower = host_slowdown(baseline, current);
    if (isnan(best_ns))
        return fmin(slower * usual_ns, idle_ns);

    // A margin counts as a part of the new time, and a slowdown as a part of the old.
    double noise_ns = fmin((slower + disturbed_drift) * best_ns, fmin(usual_ns - best_ns, idle_ns));
    return fmax(noise_ns, 0) * usual_ns / best_ns;
}

// The median misses a change that slows only some steps, and the mean is at the mercy of a single
// one. So both are compared, each with two standard errors as its margin.
static void add_steps(const struct result *result, double noise_ns, struct named_figure **figures) {
    // For normal noise: from the median distance to a deviation, and from there to a median's
    // error.
    const double spread_to_error = 1.4826 * 1.2533;
    double count = result_number(result, "steps");
    struct named_figure figure = {
        .value = result_number(result, "step_ns"),
        .margin = 2 * spread_to_error * result_number(result, "step_spread_ns") / sqrt(count),
        .drift = drift_of_time(result, idle_drift_in_steps),
        .count = count,
    };
    figure.drift.own = noise_ns;
    add_figure(figures, FIGURE_STEP, figure);

    figure.value = result_number(result, "steady_ns") / count;
    figure.margin = 2 * result_number(result, "step_deviation_ns") / sqrt(count);
    add_figure(figures, "mean step", figure);
}

// Unlike the whole run, this leaves out start-up, which can take far longer and vary by more. One
// loop may have left more of its work to the warm-up than the other, which widens the interval.
static void add_loop(const struct result *result, const struct result *other,
                     struct named_figure **figures) {
    struct named_figure figure = {
        .value = result_number(result, "steady_ns"),
        .drift = drift_of_time(result, HOST_DRIFT),
        .count = result_number(result, "steps"),
    };
    double ratio =
        result_number(other, "steady_busy_share") / result_number(result, "steady_busy_share");
    figure.drift.own = figure.value * fmax(ratio - 1, 0);
    add_figure(figures, FIGURE_LOOP, figure);
}

static void add_run(const struct result *result, struct named_figure **figures) {
    struct named_figure figure = {
        .value = result_number(result, "active_ns"),
        .drift = drift_of_time(result, HOST_DRIFT),
        .count = NAN,
    };
    double outside_steps = 1 - result_number(result, "steady_ns") / figure.value;
    figure.drift.fraction = fmax(figure.drift.fraction, outside_steps * HOST_DRIFT);
    add_figure(figures, FIGURE_RUN, figure);

    figure.value = result_number(result, "wall_ns");
    figure.drift = (struct drift){.fraction = HOST_DRIFT};
    figure.margin = start_up_margin_ns;
    add_figure(figures, "wall time", figure);
}

static void add_gpu_work(const struct result *result, bool for_information,
                         struct named_figure **figures) {
    double kernel_ns = result_number(result, "kernel_ns"),
           copy_ns = result_number(result, "copy_ns");
    double copies = copy_ns / (kernel_ns + copy_ns);
    double launches = column_sum(result, "cuda_gpu_kern_sum", "Instances") +
                      column_sum(result, "cuda_gpu_mem_time_sum", "Count");
    struct named_figure figure = {
        .value = result_number(result, "gpu_busy_ns"),
        .drift = {.fraction = hypot((1 - copies) * busy_drift, copies * TRACED_COPY_DRIFT),
                  .floor = launches * DRIFT_FLOOR_NS},
        .count = NAN,
        .for_information = for_information,
    };
    add_figure(figures, FIGURE_GPU_WORK, figure);
}

void runs_add_figures(const struct result *baseline, const struct result *current,
                      struct named_figure **before, struct named_figure **after) {
    if (isnan(result_number(baseline, "gpu_busy_ns") + result_number(current, "gpu_busy_ns")))
        return;
    FOR_EACH (figure, *before)
        figure->for_information = true;
    FOR_EACH (figure, *after)
        figure->for_information = true;

    bool like_steps = have_like_steps(baseline, current);
    bool main_loops = !like_steps && have_main_loops(baseline, current);
    if (like_steps) {
        add_steps(baseline, 0, before);
        add_steps(current, host_noise_ns(baseline, current), after);
    } else if (main_loops) {
        add_loop(baseline, current, before);
        add_loop(current, baseline, after);
    } else if (result_number(baseline, "steps") > 0 && result_number(current, "steps") > 0) {
        add_run(baseline, before);
        add_run(current, after);
    }

    // More work for the GPU is no loss if it shortens the run, as when it takes over from the host.
    // And a window of fixed length holds more work just because the steps are faster.
    bool pays = like_steps &&
                result_number(current, "step_ns") < 0.95 * result_number(baseline, "step_ns") &&
                result_number(current, "steady_ns") < 1.05 * result_number(baseline, "steady_ns");
    const char *total = main_loops ? "steady_ns" : "active_ns";
    pays = pays || result_number(current, total) < 0.95 * result_number(baseline, total);
    if (like_steps && result_number(baseline, "best_step_ns") > 0 &&
        result_number(current, "best_step_ns") > 0) {
        // Nor is a slower best step any loss if the usual one has become much faster.
        bool steadier =
            result_number(current, "step_ns") < 0.85 * result_number(baseline, "step_ns");
        add_best_step(baseline, steadier, before);
        add_best_step(current, steadier, after);
    }
    add_gpu_work(baseline, pays, before);
    add_gpu_work(current, pays, after);
}

// Any subject will do if it is NULL.
static bool has_fault(const struct result *result, enum run_fault fault, const char *subject) {
    const struct table *findings = result_find(result, "findings");
    for (size_t row = 0; findings && row < findings->row_count; row++)
        if (findings_row_fault(findings, row) == fault &&
            (!subject || same_text(table_text(findings, row, "subject"), subject)))
            return true;
    return false;
}

bool run_is_incomplete(const struct result *result) {
    return has_fault(result, RUN_LOST_RECORDS, NULL) || has_fault(result, RUN_CUT_FILE, NULL);
}

// A program that always ends by being killed lacks its last moments in both runs. A cut file is
// never the program's habit.
char *runs_new_fault(const struct result *baseline, const struct result *current) {
    const struct table *findings = result_find(current, "findings");
    for (size_t row = 0; findings && row < findings->row_count; row++) {
        const char *subject = table_text(findings, row, "subject");
        if (findings_row_fault(findings, row) == RUN_FAILED_CALL &&
            !has_fault(baseline, RUN_FAILED_CALL, subject))
            return xasprintf("%s fails in the new run, and did not in the baseline", subject);
    }

    if (has_fault(current, RUN_CUT_FILE, NULL) ||
        (run_is_incomplete(current) && !run_is_incomplete(baseline)))
        return xstrdup("the new trace is incomplete");
    return NULL;
}
