// The engine's decisions and its accuracy, on a model of a GPU.
#include "timed_gpu.h"

struct work {
    double ns, miss_ns, aside_ns;
    double growth_ns; // with each launch
    int more_kernels; // of the same length
    int64_t host_ns;  // for each kernel
    bool synchronises, refuses, persists, is_copy;
    CUresult ends_in; // from the fifth launch on
    int launches, restores;
};

static int launch(CUstream stream, void *argument) {
    struct work *work = argument;
    if (work->refuses)
        return fail(STATUS_SUBJECT, "no such shape");

    for (int i = 0; work->ns && i <= work->more_kernels; i++) {
        pass_time(work->host_ns);
        gpu.launches++;
        double gap_ns = i ? miss_ns() : 0;
        run_for(gap_ns + work->ns * FULL_KHZ / gpu.khz + (gpu.in_cache == work ? 0 : work->miss_ns),
                stream);
    }
    gpu.after_copy = work->is_copy;
    if (work->aside_ns)
        run_for(work->aside_ns, SIDE_STREAM);
    work->ns += work->growth_ns;
    gpu.in_cache = work;
    gpu.persists = work->persists;

    if (work->synchronises)
        synchronise();
    if (++work->launches >= 5)
        gpu.state = work->ends_in;
    return STATUS_OK;
}

static int restore(CUstream stream, void *argument) {
    ((struct work *)argument)->restores++;
    return run_for(10000, stream);
}

static struct timing timings[2];

static int time_on_this_gpu(struct work *works, size_t count, struct timing_options options) {
    struct engine *engine;
    assert_int_equal(engine_open(&engine), 0);
    struct timing_case cases[2];
    for (size_t i = 0; i < count; i++)
        cases[i] =
            (struct timing_case){.launch = launch, .restore = restore, .argument = &works[i]};
    int status = engine_time(engine, cases, count, &options, timings);
    engine_close(engine);
    return status;
}

static int time_pair(struct work pair[2], struct timing_options options) {
    new_gpu((struct model){0});
    return time_on_this_gpu(pair, 2, options);
}

TEST(overhead_restoring_and_idle_clocks_are_not_in_the_time) {
    struct work pair[] = {{.ns = 1000, .miss_ns = 500}, {.ns = 50000}};
    assert_int_equal(time_pair(pair, (struct timing_options){.cache = CACHE_COLD}), 0);
    assert_in_range(timings[0].median_ns, 1499, 1501);
    assert_in_range(timings[1].median_ns, 49999, 50001);
    assert_int_equal(pair[0].restores, pair[0].launches);
    assert_int_equal(timings[0].throttled, -1);
}

// The wall time of one cold measurement, which must be right.
static int64_t measure_cold(struct engine *engine) {
    struct work work = {.ns = 1000};
    struct timing_case one = {.launch = launch, .argument = &work};
    int64_t begin_ns = now_ns();
    assert_int_equal(engine_time(engine, &one, 1, &(struct timing_options){0}, timings), 0);
    assert_in_range(timings->median_ns, 980, 1020);
    return now_ns() - begin_ns;
}

TEST(the_next_measurement_takes_over_the_overhead_unless_it_has_changed) {
    struct engine *engine;
    new_gpu((struct model){.jitter_ns = 10});
    assert_int_equal(engine_open(&engine), 0);
    measure_cold(engine);

    int64_t soon_after_ns = measure_cold(engine);
    pass_time(2 * SECOND_NS);
    assert_true(soon_after_ns < measure_cold(engine) * 3 / 4);

    gpu.slower_event_ns = 500;
    measure_cold(engine);
    engine_close(engine);
}

TEST(an_overhead_that_comes_back_is_taken_over_again) {
    struct engine *engine;
    new_gpu((struct model){.jitter_ns = 10});
    assert_int_equal(engine_open(&engine), 0);
    measure_cold(engine);

    gpu.slower_event_ns = 950;
    int64_t unknown_ns = measure_cold(engine);
    for (int i = 0; i < 4; i++) {
        gpu.slower_event_ns = 950 - gpu.slower_event_ns;
        assert_true(measure_cold(engine) < unknown_ns * 9 / 10);
    }
    engine_close(engine);
}

TEST(hot_cases_find_their_own_data_in_the_cache) {
    struct work pair[] = {{.ns = 1000, .miss_ns = 500}, {.ns = 2000, .miss_ns = 500}};
    assert_int_equal(time_pair(pair, (struct timing_options){.cache = CACHE_HOT}), 0);
    assert_in_range(timings[0].quantiles_ns[TIMING_QUANTILES - 1], 999, 1001);
    assert_in_range(timings[1].quantiles_ns[TIMING_QUANTILES - 1], 1999, 2001);
}

TEST(a_refusal_costs_one_case_and_synchronising_costs_the_gate) {
    struct work pair[] = {{.refuses = true}, {.ns = 1000, .synchronises = true}};
    assert_int_equal(time_pair(pair, (struct timing_options){0}), 0);
    assert_int_equal(timings[0].outcome, TIMING_REFUSED);
    assert_string_equal(timings[0].reason, "no such shape");
    assert_true(!timing_known(&timings[0]) && timing_known(&timings[1]) && timings[1].ungated);
}

TEST(a_race_drops_clear_losers_only) {
    struct work pair[] = {{.ns = 100000}, {.ns = 103000}};
    time_pair(pair, (struct timing_options){.race = true});
    assert_int_equal(timings[1].outcome, TIMING_SETTLED);
    time_pair(pair, (struct timing_options){.race = true, .to_beat_ns = 96000});
    assert_int_equal(timings[0].outcome, TIMING_SETTLED);
    assert_int_equal(timings[1].outcome, TIMING_DROPPED);
    assert_true(timings[1].samples < timings[0].samples);
}

TEST(the_case_that_faults_is_named) {
    struct work pair[] = {{.ns = 1000}, {.ns = 1000, .ends_in = CUDA_ERROR_ILLEGAL_ADDRESS}};
    assert_int_equal(time_pair(pair, (struct timing_options){0}), STATUS_SUBJECT);
    assert_int_equal(timings[0].outcome, TIMING_NONE);
    assert_int_equal(timings[1].outcome, TIMING_FAULTED);
}

// Of 100 kernels from 1 to 50 µs, how many have their true time in their interval.
static int count_covered(double step_ns, enum rounding rounding, double *worst_error_ns) {
    int covered = 0;
    *worst_error_ns = 0;
    for (int i = 0; i < 100; i++) {
        if (i % 25 == 0)
            new_gpu((struct model){.step_ns = step_ns, .rounding = rounding, .jitter_ns = 10});
        struct work work = {.ns = 1000 * pow(50, (double)random_below(1000) / 1000)};
        assert_int_equal(time_on_this_gpu(&work, 1, (struct timing_options){0}), 0);
        covered += timings->ci_low_ns <= work.ns && work.ns <= timings->ci_high_ns;
        *worst_error_ns = fmax(*worst_error_ns, fabs(timings->median_ns - work.ns));
    }
    print_message("step %4.0f ns, rounding %d: %d covered, off by %.0f ns at most\n", step_ns,
                  rounding, covered, *worst_error_ns);
    return covered;
}

TEST(the_timers_steps_do_not_show) {
    const double steps_ns[] = {32, 192, 1024, 2048};
    for (size_t i = 0; i < COUNT_OF(steps_ns); i++) {
        for (enum rounding rounding = ROUND_FREE; rounding <= ROUND_LOCKED; rounding++) {
            double worst_error_ns;
            assert_in_range(count_covered(steps_ns[i], rounding, &worst_error_ns), 93, 100);
            assert_in_range(worst_error_ns, 0, 249);
        }
    }
}

TEST(steps_that_no_pad_gets_past_widen_the_interval) {
    double worst_error_ns;
    assert_in_range(count_covered(2048, ROUND_EVERYTHING, &worst_error_ns), 93, 100);
    assert_true(worst_error_ns > 500);
}

TEST(but_a_fine_timer_still_tells_short_kernels_apart) {
    struct work pair[] = {{.ns = 2000}, {.ns = 2300}};
    new_gpu((struct model){.step_ns = 192, .rounding = ROUND_EVERYTHING, .jitter_ns = 10});
    assert_int_equal(time_on_this_gpu(pair, 2, (struct timing_options){0}), 0);
    assert_true(timing_beats(&timings[0], &timings[1]));
}

TEST(pads_are_left_out_where_they_would_add_to_the_work) {
    const struct model model = {
        .step_ns = 192, .rounding = ROUND_LOCKED, .jitter_ns = 10, .cold_launches_miss = true};
    const struct {
        struct work work;
        double ns, margin_ns;
    } cases[] = {
        {{.ns = 3000}, 3000, 60},
        {{.ns = 3000, .is_copy = true}, 3000, 150},
        {{.ns = 2880, .more_kernels = 1}, 2 * 2880 + MISS_NS / 2.0, 600},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct work work = cases[i].work;
        new_gpu(model);
        assert_int_equal(time_on_this_gpu(&work, 1, (struct timing_options){0}), 0);
        assert_true(fabs(timings->median_ns - cases[i].ns) < cases[i].margin_ns);
        assert_true(timings->ci_high_ns - timings->ci_low_ns < 2 * cases[i].margin_ns);
        assert_in_range(timings->samples, 10, 300);
    }
}

TEST(persisting_lines_do_not_keep_a_cache_warm) {
    struct work work = {.ns = 1000, .miss_ns = 500, .persists = true};
    new_gpu((struct model){0});
    time_on_this_gpu(&work, 1, (struct timing_options){.cache = CACHE_COLD});
    assert_in_range(timings->quantiles_ns[0], 1499, 1501);
}

TEST(work_on_another_stream_counts) {
    struct work pair[] = {{.ns = 1000, .aside_ns = 200000}, {.aside_ns = 3000}};
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        new_gpu((struct model){0});
        time_on_this_gpu(&pair[i], 1, (struct timing_options){.any_stream = true});
        assert_in_range(timings->median_ns, pair[i].aside_ns - 2, pair[i].aside_ns + 2);
    }

    struct work nothing[] = {{.ns = 0}, {.ns = EMPTY_NS}};
    time_pair(nothing, (struct timing_options){.any_stream = true});
    assert_true(timings[0].idle && !timings[1].idle);
}

TEST(work_that_overfills_the_queue_is_timed_without_the_host) {
    struct work pair[] = {{.ns = 1800, .more_kernels = 899, .host_ns = 15000},
                          {.ns = 1800, .more_kernels = 2499, .host_ns = 15000}};
    assert_int_equal(time_pair(pair, (struct timing_options){0}), 0);
    assert_in_range(timings[0].median_ns, 900 * 1799, 900 * 1801);
    assert_in_range(timings[1].median_ns, 2500 * 1790, 2500 * 1810);
    assert_false(timings[1].ungated);
    assert_in_range(timings[1].host_ns, 2500 * 15000, 2500 * 17000);
}

TEST(a_fixed_number_of_calls_is_kept_whatever_the_times) {
    for (enum cache_mode cache = CACHE_COLD; cache <= CACHE_HOT; cache++) {
        for (int64_t calls = MIN_FIXED_CALLS; calls <= MIN_FIXED_CALLS + 1; calls++) {
            struct work pair[] = {{.ns = 20e6}, {.ns = 1000, .synchronises = true}};
            struct timing_options options = {.cache = cache, .any_stream = true, .calls = calls};
            assert_int_equal(time_pair(pair, options), 0);
            assert_true(pair[0].launches == calls && pair[1].launches == calls);
            assert_true(timing_known(&timings[0]) && timing_known(&timings[1]));
        }
    }
}

TEST(a_long_loop_shows_the_lower_clock_and_the_power) {
    struct work work = {.ns = 1e6};
    new_gpu((struct model){.hot_after_ns = 100e6});
    time_on_this_gpu(&work, 1, (struct timing_options){.sustain_ns = 2 * SECOND_NS});
    assert_in_range(timings->median_ns, 999e3, 1001e3);
    assert_in_range(timings->sustained.median_ns, 1249e3, 1251e3);
    assert_in_range(timings->sustained.watts, 0.97 * BUSY_WATTS, 1.01 * BUSY_WATTS);
    assert_in_range(1e3 * timings->sustained.joules, 1.25 * BUSY_WATTS, 1.3 * BUSY_WATTS);
    assert_true(timing_changes_in_loop(timings));

    new_gpu((struct model){0});
    time_on_this_gpu(&work, 1, (struct timing_options){.sustain_ns = SECOND_NS / 5});
    assert_true(!timing_changes_in_loop(timings) && isnan(timings->sustained.watts));
}

TEST(a_time_that_moves_has_a_drift) {
    struct work work = {.ns = 1e6};
    struct timing_options options = {.calls = 40};
    new_gpu((struct model){.hot_after_ns = 21e6});
    time_on_this_gpu(&work, 1, options);
    assert_true(timings->drift_ns > 100e3);

    new_gpu((struct model){0});
    time_on_this_gpu(&work, 1, options);
    assert_in_range(timings->drift_ns, 0, 1);

    work.growth_ns = 100;
    time_on_this_gpu(&work, 1, options);
    assert_in_range(timings->drift_ns, 1000, 2000);
}

TEST(blocking_launches_are_refused) {
    struct engine *engine;
    setenv("CUDA_LAUNCH_BLOCKING", "1", true);
    assert_int_equal(engine_open(&engine), STATUS_INPUT);
    unsetenv("CUDA_LAUNCH_BLOCKING");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overhead_restoring_and_idle_clocks_are_not_in_the_time),
        cmocka_unit_test(the_next_measurement_takes_over_the_overhead_unless_it_has_changed),
        cmocka_unit_test(an_overhead_that_comes_back_is_taken_over_again),
        cmocka_unit_test(hot_cases_find_their_own_data_in_the_cache),
        cmocka_unit_test(a_refusal_costs_one_case_and_synchronising_costs_the_gate),
        cmocka_unit_test(a_race_drops_clear_losers_only),
        cmocka_unit_test(the_case_that_faults_is_named),
        cmocka_unit_test(the_timers_steps_do_not_show),
        cmocka_unit_test(steps_that_no_pad_gets_past_widen_the_interval),
        cmocka_unit_test(but_a_fine_timer_still_tells_short_kernels_apart),
        cmocka_unit_test(pads_are_left_out_where_they_would_add_to_the_work),
        cmocka_unit_test(persisting_lines_do_not_keep_a_cache_warm),
        cmocka_unit_test(work_on_another_stream_counts),
        cmocka_unit_test(work_that_overfills_the_queue_is_timed_without_the_host),
        cmocka_unit_test(a_fixed_number_of_calls_is_kept_whatever_the_times),
        cmocka_unit_test(a_long_loop_shows_the_lower_clock_and_the_power),
        cmocka_unit_test(a_time_that_moves_has_a_drift),
        cmocka_unit_test(blocking_launches_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
