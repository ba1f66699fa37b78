// A measurement runs in rounds. Each round takes one sample of every case that is not done yet, and
// one of an empty kernel, in a random order. The empty kernel's samples tell what the events add,
// which is taken off each case's result at the end.
#include "measure/engine.h"

#include "base/util.h"
#include "gpu/nvml.h"
#include "measure/clocks.h"
#include "measure/overhead.h"
#include "measure/sustain.h"
#include "measure/trials.h"

#include <math.h>

static const struct series_goal FINE = {
    .min_samples = 20,
    .precision = 0.004,
    .precision_ns = 32,
    .reach_precision = 0.1,
    .patience_ns = 8 * MILLISECOND_NS,
    .budget_ns = 500 * MILLISECOND_NS,
};
static const struct series_goal COARSE = {
    .min_samples = 3,
    .precision = 0.02,
    .precision_ns = 100,
    .patience_ns = 2 * MILLISECOND_NS,
    .budget_ns = 10 * MILLISECOND_NS,
};

// The timer's roundings are averaged until their standard error is this many times the precision.
static const double STEP_GOAL_SHARE = 1.5;
// A case drops out of a race when even its interval's low end is this many times the best time.
static const double LOSING_RATIO = 1.05;
// How often NVML is asked whether the GPU is throttled.
static const int64_t THROTTLE_PERIOD_NS = 10 * MILLISECOND_NS;

struct engine {
    struct sampler sampler;
    struct overhead overhead;
    void *nvml_device;
};

struct measurement {
    struct engine *engine;
    const struct timing_options *options;
    struct timing_setup setup;
    struct series_goal goal;
    struct timed_case *states;
    size_t count;
    struct timed_case **order; // of this round: the cases, and NULL for the empty kernel
    unsigned short random[3];
    size_t round;
    int64_t throttle_read_ns;
    bool throttle_known;
};

int engine_open(struct engine **engine) {
    struct engine *opened = calloc(1, sizeof *opened);
    if (!opened)
        return fail_because(CAUSE_NO_RESOURCES, STATUS_INPUT, "out of memory");

    int status = sampler_create(&opened->sampler);
    if (status) {
        engine_close(opened);
        return status;
    }

    opened->nvml_device = nvml_device(opened->sampler.device);
    *engine = opened;
    return STATUS_OK;
}

void engine_close(struct engine *engine) {
    if (!engine)
        return;
    overhead_clear(&engine->overhead);
    sampler_destroy(&engine->sampler);
    free(engine);
}

struct sampler *engine_sampler(struct engine *engine) {
    return &engine->sampler;
}

int engine_flush(struct engine *engine, CUstream stream) {
    TRY(sampler_prepare_flush(&engine->sampler));
    return sampler_flush(&engine->sampler, stream);
}

// With a fixed number of calls, the samples only decide how the last one is judged.
static enum timing_outcome decide(const struct measurement *m, struct timed_case *state) {
    if (!m->options->calls)
        return series_decide(&state->series, &m->goal);
    if (!timed_case_is_spent(&m->setup, state))
        return TIMING_NONE;

    struct series_goal now = m->goal;
    now.budget_ns = 0;
    if (series_decide(&state->series, &now) == TIMING_SETTLED)
        return TIMING_SETTLED;
    if (state->series.count)
        return TIMING_NOISY;
    snprintf(state->timing->reason, sizeof state->timing->reason,
             "its calls were used up before one could be timed; allow more");
    return TIMING_REFUSED;
}

static int sample_case(struct measurement *m, struct timed_case *state) {
    if (m->options->before_sample)
        TRY(m->options->before_sample(state->index, m->options->argument));

    TRY(timed_case_sample(&m->setup, state));
    if (!state->outcome)
        state->outcome = decide(m, state);
    return STATUS_OK;
}

// One reading labels all samples since the last.
static void label_throttled(struct measurement *m) {
    enum throttle throttle = nvml_throttle(m->engine->nvml_device);
    m->throttle_read_ns = now_ns();
    if (throttle != THROTTLE_UNKNOWN)
        m->throttle_known = true;

    for (struct timed_case *state = m->states; state < m->states + m->count; state++)
        while (state->labelled < state->series.count)
            state->series.samples[state->labelled++].throttled = throttle == THROTTLE_YES;
}

// In a race, stops sampling each case whose whole interval lies well above the leader's.
static void drop_losers(struct measurement *m) {
    struct timed_case *end = m->states + m->count;

    // The events' overhead is in every sample; an empty kernel's sample is a little more than that.
    const struct series *empty = &m->engine->overhead.empty;
    double best_ns = INFINITY;
    if (m->options->to_beat_ns)
        best_ns = m->options->to_beat_ns + empty->samples[empty->count - 1].ns;
    for (struct timed_case *state = m->states; state < end; state++)
        if (state->series.checked && state->outcome != TIMING_REFUSED)
            best_ns = fmin(best_ns, state->series.estimate.high);

    double losing_ns = LOSING_RATIO * best_ns + m->engine->sampler.timer.step_ns;
    for (struct timed_case *state = m->states; state < end; state++)
        if (!state->outcome && state->series.checked && state->series.estimate.low > losing_ns)
            state->outcome = TIMING_DROPPED;
}

// The GPU's delays have short periods, so any fixed order would favour some cases. This is the
// inside-out Fisher-Yates shuffle, which fills the array as it goes.
static void shuffle_order(struct measurement *m) {
    for (size_t i = 0; i <= m->count; i++) {
        size_t other = (size_t)nrand48(m->random) % (i + 1);
        m->order[i] = m->order[other];
        m->order[other] = i < m->count ? &m->states[i] : NULL;
    }
}

static int run_round(struct measurement *m, bool *finished) {
    shuffle_order(m);
    *finished = true;

    for (size_t i = 0; i <= m->count; i++) {
        struct timed_case *state = m->order[i];
        if (!state)
            TRY(overhead_sample(&m->engine->overhead, &m->setup, &m->goal, m->round));
        if (!state || state->outcome)
            continue;

        TRY(sample_case(m, state));
        if (!state->outcome)
            *finished = false;
    }

    if (m->options->race)
        drop_losers(m);
    if (*finished || now_ns() - m->throttle_read_ns > THROTTLE_PERIOD_NS)
        label_throttled(m);
    return STATUS_OK;
}

// The overhead must be known as precisely as the shortest case's time.
static double finest_tolerance_ns(const struct measurement *m) {
    double tolerance_ns = INFINITY;
    for (struct timed_case *state = m->states; state < m->states + m->count; state++)
        if (state->outcome == TIMING_SETTLED)
            tolerance_ns =
                fmin(tolerance_ns, series_tolerance_ns(&m->goal, state->series.estimate.median));
    return tolerance_ns;
}

static struct series_goal goal_of(const struct timing_options *options, size_t count,
                                  double step_ns) {
    struct series_goal goal = options->coarse ? COARSE : FINE;

    // Rounding gives each sample an error of about a third of a step.
    goal.step_samples = (size_t)pow(step_ns / 3 / STEP_GOAL_SHARE / goal.precision_ns, 2);

    // Telling two cases apart takes both their intervals, so a comparison is worth more time. A
    // single case gains nothing from it: its error is then mostly that of the method.
    if (count > 1 && !options->coarse)
        goal.patience_ns *= 5;
    else if (!options->coarse && !options->precision)
        goal.precision_ns *= 2;
    goal.step_patience_ns = 4 * goal.patience_ns;
    goal.precision_ns = fmax(goal.precision_ns, step_ns / 32);

    if (options->budget_ns)
        goal.budget_ns = options->budget_ns;
    if (options->precision) {
        goal.precision = options->precision;
        goal.reach_precision = 0;
        goal.patience_ns = INT64_MAX;
    }
    return goal;
}

static int prepare(struct measurement *m) {
    struct sampler *sampler = &m->engine->sampler;
    if (m->options->cache == CACHE_COLD)
        TRY(sampler_prepare_flush(sampler));
    TRY(clocks_raise(sampler, m->options->stream));
    TRY(timer_measure(sampler, m->options->stream));

    m->goal = goal_of(m->options, m->count, sampler->timer.step_ns);
    TRY(overhead_time_empty(&m->engine->overhead, &m->setup));
    for (size_t i = 0; i < m->count; i++)
        m->states[i].series.step_ns = sampler->timer.step_ns;
    TRY(trials_choose(&m->setup, m->states, m->count));
    overhead_begin(&m->engine->overhead, &m->setup, &m->goal);
    return STATUS_OK;
}

static int measure(struct measurement *m) {
    struct sampler *sampler = &m->engine->sampler;
    TRY(prepare(m));
    double first_khz = sampler->gate.signals->clock_khz, last_khz;
    for (bool finished = false; !finished; m->round++)
        TRY(run_round(m, &finished));

    struct estimate overhead;
    TRY(overhead_finish(&m->engine->overhead, &m->setup, &m->goal, finest_tolerance_ns(m),
                        &overhead));
    TRY(clocks_read(sampler, m->options->stream, &last_khz));

    for (struct timed_case *state = m->states; state < m->states + m->count; state++) {
        struct timing *timing = state->timing;
        timing->outcome = state->outcome;
        timing->ungated = state->gating == GATING_NONE;
        timing->contended = overhead_saw_contention(&m->engine->overhead);
        if (state->outcome != TIMING_REFUSED)
            series_summarise(&state->series, overhead, timing);
        timing->clock_khz = first_khz;
        timing->drift_ns =
            fmax(timing->drift_ns, timing->median_ns * fabs(last_khz / first_khz - 1));
        timing->idle = timing_known(timing) && timing->median_ns < m->engine->overhead.own_ns / 2;
        if (!m->throttle_known)
            timing->throttled = -1;
    }

    for (size_t i = 0; m->options->sustain_ns && i < m->count; i++)
        if (timing_known(m->states[i].timing) && !m->states[i].timing->idle)
            TRY(sustain_case(&m->setup, &m->states[i], overhead, m->engine->nvml_device));
    return STATUS_OK;
}

int engine_time(struct engine *engine, const struct timing_case *cases, size_t count,
                const struct timing_options *options, struct timing *timings) {
    AUTO_FREE struct timed_case *states = calloc(count + 1, sizeof *states);
    AUTO_FREE struct timed_case **order = calloc(count + 1, sizeof *order);
    if (!states || !order)
        return fail_because(CAUSE_NO_RESOURCES, STATUS_INPUT, "out of memory");

    for (size_t i = 0; i < count; i++) {
        timings[i] = (struct timing){0};
        states[i] = (struct timed_case){.index = i, .work = &cases[i], .timing = &timings[i]};
    }
    struct measurement m = {
        .engine = engine,
        .options = options,
        .setup = {.sampler = &engine->sampler, .options = options},
        .states = states,
        .count = count,
        .order = order,
        .throttle_read_ns = now_ns(),
    };

    int status = measure(&m);
    for (size_t i = 0; i < count; i++)
        series_clear(&states[i].series);
    return status;
}
