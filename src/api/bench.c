// The public benchmarks: users' callbacks, handed to the timing engine.
#include "api/lap.h"

#include "base/util.h"
#include "measure/host.h"
#include "table/terms.h"

// Two benchmarks at once would time each other.
static pthread_mutex_t benchmark_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool in_benchmark;

static int call_user(gpulap_work *work, CUstream stream, const struct gpulap_case *one) {
    int code = work(stream, one->argument);
    return code ? fail(STATUS_SUBJECT, "its callback returned %d", code) : STATUS_OK;
}

static int launch_case(CUstream stream, void *one) {
    return call_user(((const struct gpulap_case *)one)->launch, stream, one);
}

static int restore_case(CUstream stream, void *one) {
    return call_user(((const struct gpulap_case *)one)->restore, stream, one);
}

static int wrap_case(const struct gpulap_case *one, struct timing_case *wrapped) {
    if (!one->name || !one->launch)
        return fail(STATUS_INPUT, "a benchmark needs a name and a callback");
    *wrapped = (struct timing_case){.launch = launch_case,
                                    .restore = one->restore ? restore_case : NULL,
                                    .argument = (void *)one};
    return STATUS_OK;
}

static bool within(double value, double max) {
    return value >= 0 && value <= max;
}

// The caller's struct may be from an older or newer header, so only `size` bytes of it are read.
static int read_options(const struct gpulap_options *given, struct timing_options *options,
                        struct gpulap_sustained **sustained) {
    struct gpulap_options known = {0};
    if (given && given->size < sizeof given->size)
        return fail(STATUS_INPUT, "set the options' size to sizeof(struct gpulap_options)");
    if (given)
        memcpy(&known, given, MIN(given->size, sizeof known));

    if (!within(known.cache, GPULAP_HOT) || !within(known.precision, 1) ||
        !within(known.budget_s, 1e6) || !within(known.limit_s, 1e6) ||
        !within(known.sustain_s, 1e6))
        return fail(STATUS_INPUT, "an option is out of range: cache is cold or hot, precision 0 to "
                                  "1, and budget_s, limit_s and sustain_s 0 to a million");
    if (known.calls && known.calls < MIN_FIXED_CALLS)
        return fail(STATUS_INPUT, "calls must be %d at least, since the first are not timed",
                    MIN_FIXED_CALLS);
    if (known.calls && known.sustain_s)
        return fail(STATUS_INPUT, "sustain_s sets a time, so calls cannot be fixed as well");

    *sustained = known.sustained;
    *options = (struct timing_options){
        .cache = known.cache == GPULAP_HOT ? CACHE_HOT : CACHE_COLD,
        // Code built with per-thread default streams would take NULL for another stream.
        .stream = known.stream ? known.stream : CU_STREAM_LEGACY,
        .precision = known.precision,
        .budget_ns = (int64_t)(known.budget_s * SECOND_NS),
        .limit_ns = (int64_t)(known.limit_s * SECOND_NS),
        .any_stream = !known.one_stream,
        .calls = known.calls,
        .sustain_ns = (int64_t)(known.sustain_s * SECOND_NS),
    };
    return STATUS_OK;
}

static int use_gpu(gpulap *lap) {
    HOLD_LOCK(&lap->lock);
    return lap_use_gpu(lap);
}

static int time_cases(gpulap *lap, const struct timing_case *cases, size_t count,
                      const struct timing_options *options, struct timing *timings) {
    if (in_benchmark)
        return fail(STATUS_INPUT, "a benchmark's callback may not start another benchmark");

    HOLD_LOCK(&benchmark_lock);
    TRY(use_gpu(lap));
    CUstreamCaptureStatus capture;
    TRY_CU(cuStreamIsCapturing, options->stream, &capture);
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return fail(STATUS_INPUT, "the stream is being captured into a graph, so nothing runs");

    if (!lap->engine)
        TRY(engine_open(&lap->engine));
    in_benchmark = true;
    int status = engine_time(lap->engine, cases, count, options, timings);
    in_benchmark = false;
    return status;
}

// The runtime's launches fail without a word, and would pass for very fast kernels.
static void refuse_if_idle(struct timing *timing) {
    if (timing->idle)
        *timing =
            (struct timing){.outcome = TIMING_REFUSED,
                            .reason = "it queued no work; a launch may have failed, or gone to "
                                      "another GPU"};
}

static struct gpulap_sustained publish_sustained(const struct timing *timing) {
    struct sustained from = timing_sustained(timing);
    return (struct gpulap_sustained){.median_ns = from.median_ns,
                                     .ci_low_ns = from.ci_low_ns,
                                     .ci_high_ns = from.ci_high_ns,
                                     .watts = from.watts,
                                     .joules = from.joules};
}

// Returns the first case's failure, if there is one.
static int keep_results(gpulap *lap, const struct gpulap_case *cases, size_t count,
                        const char *variant, const struct timing *timings) {
    HOLD_LOCK(&lap->lock);
    int status = STATUS_OK, group = lap->group_count++;

    for (size_t i = 0; i < count; i++) {
        bool failed = timings[i].reason[0] != '\0';
        struct timing_row row = {.kernel = cases[i].name,
                                 .variant = variant,
                                 .timing = timings[i],
                                 .check = failed ? CHECK_FAILED : CHECK_UNCHECKED,
                                 .group = group};
        if (failed || timing_known(&timings[i]))
            TRY(lap_keep_row(lap, row));
        if (failed && !status)
            status = fail(STATUS_SUBJECT, "%s: %s", cases[i].name, timings[i].reason);
    }
    return status;
}

int gpulap_bench_cases(gpulap *lap, const struct gpulap_case *cases, size_t count,
                       const struct gpulap_options *options, struct gpulap_timing *timings) {
    TRY(lap_check(lap));
    if (!cases || !count)
        return fail(STATUS_INPUT, "there are no cases to time");
    struct timing_options chosen;
    struct gpulap_sustained *sustained;
    TRY(read_options(options, &chosen, &sustained));

    AUTO_FREE struct timing_case *wrapped = calloc(count, sizeof *wrapped);
    AUTO_FREE struct timing *found = calloc(count, sizeof *found);
    if (!wrapped || !found)
        return fail_because(CAUSE_NO_RESOURCES, STATUS_INPUT, "out of memory");
    for (size_t i = 0; i < count; i++)
        TRY(wrap_case(&cases[i], &wrapped[i]));

    int status = time_cases(lap, wrapped, count, &chosen, found);
    for (size_t i = 0; i < count; i++) {
        refuse_if_idle(&found[i]);
        lap_publish_timing(&found[i], timings ? &timings[i] : NULL);
        if (sustained)
            sustained[i] = publish_sustained(&found[i]);
    }
    int kept = keep_results(lap, cases, count, cache_mode_name(chosen.cache), found);
    return kept ? kept : status;
}

int gpulap_bench(gpulap *lap, const char *name, gpulap_work *launch, void *argument,
                 struct gpulap_timing *timing) {
    struct gpulap_case one = {.name = name, .launch = launch, .argument = argument};
    return gpulap_bench_cases(lap, &one, 1, NULL, timing);
}

int gpulap_bench_host(gpulap *lap, const char *name, gpulap_work *call, void *argument,
                      struct gpulap_timing *timing) {
    TRY(lap_check(lap));
    struct gpulap_case one = {.name = name, .launch = call, .argument = argument};
    struct timing_case wrapped;
    TRY(wrap_case(&one, &wrapped));

    struct timing found;
    if (host_time(&wrapped, &(struct timing_options){0}, &found))
        snprintf(found.reason, sizeof found.reason, "%s", failure_message());
    lap_publish_timing(&found, timing);
    return keep_results(lap, &one, 1, TERM_VARIANT_HOST, &found);
}
