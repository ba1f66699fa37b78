// The parts of libgpulap that need no GPU, through its public header.
#include "unit.h"

#include "base/util.h"
#include "gpulap.h"
#include "table/load.h"

#include <pthread.h>

static int wait_5us(gpulap_stream stream, void *calls) {
    (void)stream;
    ++*(int *)calls;
    for (int64_t until = now_ns() + 5 * MICROSECOND_NS; now_ns() < until;)
        ;
    return 0;
}

static int refuse(gpulap_stream stream, void *argument) {
    (void)stream, (void)argument;
    return 9;
}

TEST(a_host_benchmark_gives_the_time_of_one_call) {
    gpulap *lap = gpulap_open();
    struct gpulap_timing timing;
    int calls = 0;
    assert_int_equal(gpulap_bench_host(lap, "wait", wait_5us, &calls, &timing), GPULAP_OK);
    assert_in_range(timing.median_ns, 4900, 10000);
    assert_true(calls > timing.samples);
    assert_int_equal(gpulap_bench_host(lap, "bad", refuse, NULL, &timing), GPULAP_FAILED);
    assert_string_equal(gpulap_error(), "bad: its callback returned 9");
    assert_int_equal(timing.samples, 0);
    gpulap_close(lap);
}

enum { THREADS = 4, PASSES = 10000 };

static void *pass_often(void *lap) {
    for (int i = 0; i < PASSES; i++) {
        struct gpulap_span span;
        if (gpulap_host_begin(lap, "pass", &span) || gpulap_end(lap, &span))
            break;
    }
    return NULL;
}

TEST(threads_share_a_region_that_is_saved_without_replacing) {
    gpulap *lap = gpulap_open();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, pass_often, lap);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(gpulap_save(lap, "saved.json", 1), GPULAP_OK);
    assert_int_equal(gpulap_save(lap, "saved.json", 0), GPULAP_INVALID);
    assert_non_null(strstr(gpulap_error(), "ask to replace it"));
    gpulap_close(lap);

    AUTO_CLOSE FILE *in = fopen("saved.json", "r");
    AUTO_RESULT struct result result = {0};
    assert_int_equal(result_load(in, "saved.json", &result), 0);
    const struct table *timings = result_find(&result, "timings");
    assert_int_equal(timings->row_count, 1);
    assert_int_equal(table_get(timings, 0, "samples").integer, THREADS * PASSES);
}

TEST(bad_arguments_are_errors) {
    gpulap *lap = gpulap_open();
    struct gpulap_case one = {"one", refuse};
    struct gpulap_options unsized = {0}, negative = {sizeof negative, .budget_s = -1};
    assert_int_equal(gpulap_bench(NULL, "one", refuse, NULL, NULL), GPULAP_INVALID);
    assert_int_equal(gpulap_bench(lap, "one", NULL, NULL, NULL), GPULAP_INVALID);
    assert_int_equal(gpulap_bench_cases(lap, &one, 0, NULL, NULL), GPULAP_INVALID);
    assert_int_equal(gpulap_bench_cases(lap, &one, 1, &unsized, NULL), GPULAP_INVALID);
    assert_int_equal(gpulap_bench_cases(lap, &one, 1, &negative, NULL), GPULAP_INVALID);
    assert_int_equal(gpulap_read(lap, "unknown", NULL), GPULAP_INVALID);
    gpulap_close(lap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_benchmark_gives_the_time_of_one_call),
        cmocka_unit_test(threads_share_a_region_that_is_saved_without_replacing),
        cmocka_unit_test(bad_arguments_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
