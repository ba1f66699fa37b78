#include "report/opening.h"

#include "base/string_builder.h"
#include "base/text.h"
#include "report/headline.h"
#include "report/run/best_step.h"
#include "table/summary.h"

#include <libiberty/hashtab.h>
#include <math.h>

// By these two, `compare` tells whether a step is the same thing in two runs.
static void describe_middle_step(const struct run *run, struct result *result) {
    const int64_t *bounds_ns = &run->steps.gpu_bounds_ns[run->steps.count / 2];
    const struct span *longest = NULL;
    int64_t count = 0;
    FOR_EACH_IN (work, run->trace->work, ((struct stretch){bounds_ns[0], bounds_ns[1]})) {
        count++;
        if (!longest || duration_ns(work) > duration_ns(longest))
            longest = work;
    }

    result_set(result, "step_launches", json_integer(count));
    result_set(result, "step_work_id",
               json_integer(longest ? htab_hash_string(label_of(run->trace, longest)) : 0));
}

// The part of the GPUs' busy time that lies in the steps.
static double steady_busy_share(const struct run *run) {
    double busy_ns = (double)(steady_ns(&run->steps) - run->parts.idle_ns) * run->usage.gpus;
    return fmin(busy_ns / (double)MAX(run->usage.busy_ns, 1), 1);
}

void opening_context(const struct run *run, struct result *result) {
    const struct steps *steps = &run->steps;
    result_set(result, "steps", json_integer((json_int_t)steps->count));
    result_set(result, "step_ns", steps->count ? json_integer(steps->median_ns) : NULL);
    if (!steps->count)
        return;

    result_set(result, "step_spread_ns", json_integer(steps->spread_ns));
    result_set(result, "step_deviation_ns", json_integer(steps->deviation_ns));
    result_set(result, "warm_up_steps", json_integer((json_int_t)steps->warm_up_count));
    result_set(result, "start_up_ns", json_integer(start_up_ns(run)));
    result_set(result, "steady_ns", json_integer(steady_ns(steps)));
    result_set(result, "steady_idle_ns", json_integer(run->parts.idle_ns));
    result_set(result, "steady_busy_share", json_real(steady_busy_share(run)));
    describe_middle_step(run, result);

    struct best_step best = best_step_of(run);
    if (!best.step_ns)
        return;
    result_set(result, "best_step_ns", json_integer(best.step_ns));
    result_set(result, "best_step_idle_ns", json_integer(best.idle_ns));
    result_set(result, "best_step_margin_ns", json_integer(best.margin_ns));
}

static void add_start_up(const struct run *run, struct string_builder *line) {
    if (run->trace->windowed) {
        string_add(line, " in the window");
        return;
    }

    string_add(line, " after %s of start-up", format_ns((double)start_up_ns(run)).text);
    size_t count = run->steps.warm_up_count;
    if (count)
        string_add(line, ", with %zu slow first step%s", count, plural((int64_t)count));
}

static void add_parts(const struct run *run, struct string_builder *line) {
    const struct parts *parts = &run->parts;
    double count = (double)run->steps.count, mean_ns = (double)steady_ns(&run->steps) / count;
    if (fabs(mean_ns - (double)run->steps.median_ns) > 0.02 * mean_ns)
        string_add(line, " The mean step, of %s:", format_ns(mean_ns).text);
    else
        string_add(line, " A step:");

    string_add(line, " %s compute, ", format_ns((double)parts->compute_ns / count).text);
    if (parts->communication_ns)
        string_add(line, "%s communication, ",
                   format_ns((double)parts->communication_ns / count).text);
    string_add(line, "%s copies, %s idle.", format_ns((double)parts->copy_ns / count).text,
               format_ns((double)parts->idle_ns / count).text);
}

static void add_odd_steps(const struct run *run, struct result *result) {
    const struct steps *steps = &run->steps;
    int64_t count = 0, excess_ns = 0;
    size_t slowest = 0;
    for (size_t i = 0; i < steps->count; i++) {
        if (step_ns(steps, i) > step_ns(steps, slowest))
            slowest = i;
        if (step_is_odd(steps, i)) {
            count++;
            excess_ns += step_ns(steps, i) - steps->median_ns;
        }
    }
    if (excess_ns < MAX(steady_ns(steps) / 50, MILLISECOND_NS))
        return;

    const int64_t *bounds_ns = &steps->gpu_bounds_ns[slowest];
    struct parts parts = parts_between(run->trace, &run->roles, bounds_ns[0], bounds_ns[1]);
    summary_add(result,
                "%s odd step%s took %s longer than usual. Step %s, at %s, took %s, of which the "
                "GPU idled for %s: see -r steps.",
                format_count(count).text, plural(count), format_ns((double)excess_ns).text,
                format_count((int64_t)slowest + 1).text, format_ns((double)bounds_ns[0]).text,
                format_ns((double)step_ns(steps, slowest)).text,
                format_ns((double)parts.idle_ns).text);
}

// Findings are about the steps, so the reader must know if those are not all that matters.
static void add_other_work(const struct run *run, struct result *result) {
    double outside = 1 - steady_busy_share(run);
    if (outside >= 0.25 && outside * (double)run->usage.busy_ns >= 100 * MILLISECOND_NS)
        summary_add(result,
                    "%.0f%% of the GPU's work lies outside these steps: pick it with --from and "
                    "--to.",
                    100 * outside);
}

bool opening_build(const struct run *run, struct result *result) {
    if (!steps_are_loop(&run->steps) || run->trace->sparse)
        return false;

    AUTO_STRING struct string_builder line = {0};
    string_add(&line, "%s: %s steps of %s", program_title(run->trace),
               format_count((int64_t)run->steps.count).text,
               format_ns((double)run->steps.median_ns).text);
    add_start_up(run, &line);
    string_add(&line, ".");
    add_parts(run, &line);

    summary_add(result, "%s", string_text(&line));
    add_odd_steps(run, result);
    add_other_work(run, result);
    return true;
}
