// A step is cut at the end of each piece of its work. Each of those parts counts for the time that
// it beats in nine steps of ten.
#include "report/run/best_step.h"

#include "report/totals.h"

enum { MIN_STEPS = 10, MAX_STEPS = 200, MAX_PARTS = 1000000 };

struct cut_step {
    int64_t *parts_ns; // an stb_ds array
    int64_t work_ns;
};

static struct cut_step cut(const struct run *run, size_t step, uint32_t rank) {
    struct stretch stretch = {run->steps.gpu_bounds_ns[step], run->steps.gpu_bounds_ns[step + 1]};
    struct cut_step own = {0};
    int64_t until_ns = stretch.from_ns;
    FOR_EACH_IN (work, run->trace->work, stretch) {
        if (role_of(&run->roles, work)->rank != rank)
            continue;
        int64_t end_ns = MAX(until_ns, MIN(work->end_ns, stretch.to_ns));
        arrput(own.parts_ns, end_ns - until_ns);
        until_ns = end_ns;
        own.work_ns += duration_ns(work);
    }
    arrput(own.parts_ns, stretch.to_ns - until_ns);
    return own;
}

// An stb_ds array of evenly spaced steps, on the rank that is first to work in them.
static struct cut_step *cut_steps(const struct run *run) {
    const struct trace *trace = run->trace;
    size_t first = first_span_from(trace->work, run->step_work.from_ns);
    size_t count = MIN(run->steps.count, MAX_STEPS), parts = 0;
    struct cut_step *steps = NULL;
    for (size_t i = 0; i < count && parts < MAX_PARTS && first < arrlenu(trace->work); i++) {
        uint32_t rank = role_of(&run->roles, &trace->work[first])->rank;
        arrput(steps, cut(run, i * run->steps.count / count, rank));
        parts += arrlenu(arrlast(steps).parts_ns);
    }
    return steps;
}

static int compare_lengths(const void *a, const void *b) {
    return COMPARE(arrlen(((const struct cut_step *)a)->parts_ns),
                   arrlen(((const struct cut_step *)b)->parts_ns));
}

static struct best_step best_of(const struct cut_step *steps, size_t count) {
    struct best_step best = {0};
    int64_t values_ns[MAX_STEPS];
    for (ptrdiff_t part = 0; part < arrlen(steps->parts_ns); part++) {
        for (size_t i = 0; i < count; i++)
            values_ns[i] = steps[i].parts_ns[part];
        best.step_ns += value_of_rank(values_ns, count, count / 10);
    }

    for (size_t i = 0; i < count; i++)
        values_ns[i] = steps[i].work_ns;
    int64_t work_ns = value_of_rank(values_ns, count, count / 10);
    best.idle_ns = MAX(best.step_ns - work_ns, 0);
    best.margin_ns = value_of_rank(values_ns, count, count / 2) - work_ns;
    return best;
}

struct best_step best_step_of(const struct run *run) {
    AUTO_ARRAY struct cut_step *steps = cut_steps(run);
    SORT_ARRAY(steps, compare_lengths);

    // If half of them have one length, the middle one has.
    size_t count = arrlenu(steps), from = count / 2, to = from;
    while (from && !compare_lengths(&steps[from - 1], &steps[count / 2]))
        from--;
    while (to < count && !compare_lengths(&steps[to], &steps[count / 2]))
        to++;

    struct best_step best = {0};
    if (to - from >= MAX(MIN_STEPS, count / 2))
        best = best_of(&steps[from], to - from);
    FOR_EACH (step, steps)
        arrfree(step->parts_ns);
    return best;
}
