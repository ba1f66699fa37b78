#include "unit.h"

#include "render/csv.h"
#include "render/number.h"
#include "report/job/tally.h"
#include "report/projection.h"
#include "report/report.h"
#include "report/totals.h"
#include "trace/finish.h"
#include "trace/sort.h"

#include <math.h>

static uint32_t add_site(struct trace *trace, struct site site, const char *name) {
    if (!trace->processes) {
        trace_add_process(trace, 1);
        trace_add_gpu(trace, (struct gpu){0}, 0);
    }
    site.name = trace_intern(trace, name);
    return trace_add_site(trace, site);
}

static void add_span(struct trace *trace, uint32_t site, int64_t start_ns, int64_t length_ns,
                     uint32_t correlation) {
    struct span span = {.start_ns = start_ns,
                        .end_ns = start_ns + length_ns,
                        .correlation = correlation,
                        .site = site};
    trace_add_span(trace, span);
}

// The durations end with 0.
static void add_spans(struct trace *trace, struct site site, const char *name,
                      const int64_t *durations_ns) {
    uint32_t index = add_site(trace, site, name);
    for (; *durations_ns; durations_ns++) {
        int64_t start_ns = MAX(trace->processes[0].last_ns, 1);
        add_span(trace, index, start_ns, *durations_ns, 0);
    }
}

static void assert_rows(const struct trace *trace, const char *name, const char *expected) {
    AUTO_RESULT struct result result = {0};
    assert_int_equal(report_answer(trace, &(struct report_request){.tables = name}, &result), 0);

    AUTO_FREE char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    struct view view = view_of(&result);
    render_csv(out, &view);
    fclose(out);
    assert_string_equal(strchr(text, '\n') + 1, expected);
}

// The durations and the expected figures are those of a published profile of a matrix sum.
TEST(summaries_reproduce_a_worked_example) {
    AUTO_TRACE struct trace trace = {0};
    struct site call = {.kind = SITE_RUNTIME_CALL};
    add_spans(&trace, call, "cudaMemcpy_v3020", (int64_t[]){146797510, 83897570, 91069908, 0});
    add_spans(&trace, call, "cudaFree", (int64_t[]){3984976, 4393180, 5394351, 0});
    add_spans(&trace, call, "cudaMalloc", (int64_t[]){819401, 1249576, 3049101, 0});
    add_spans(&trace, call, "cudaDeviceSynchronize", (int64_t[]){3496955, 0});
    add_spans(&trace, call, "cudaLaunchKernel", (int64_t[]){459711, 0});
    add_spans(&trace, call, "cudaEventCreate", (int64_t[]){707, 48886, 0});
    add_spans(&trace, call, "cudaEventRecord", (int64_t[]){7920, 10276, 0});
    add_spans(&trace, call, "cudaEventDestroy", (int64_t[]){205, 807, 0});
    add_spans(&trace, call, "cuLibraryUnload", (int64_t[]){22341, 0});
    add_spans(&trace, call, "cudaEventSynchronize", (int64_t[]){15060, 0});

    struct site copy = {.kind = SITE_COPY, .copy = COPY_HOST_TO_DEVICE, .bytes = 1 << 30};
    add_spans(&trace, copy, "", (int64_t[]){89939258, 91010270, 0});
    copy.copy = COPY_DEVICE_TO_HOST;
    add_spans(&trace, copy, "", (int64_t[]){83834368, 0});

    trace_finish(&trace);
    assert_rows(&trace, "cuda_api_sum",
                "93.3,321764988,3,107254996.0,91069908.0,83897570,146797510,34432084.1,cudaMemcpy\n"
                "4.0,13772507,3,4590835.7,4393180.0,3984976,5394351,725179.5,cudaFree\n"
                "1.5,5118078,3,1706026.0,1249576.0,819401,3049101,1182856.9,cudaMalloc\n"
                "1.0,3496955,1,3496955.0,3496955.0,3496955,3496955,0.0,cudaDeviceSynchronize\n"
                "0.1,459711,1,459711.0,459711.0,459711,459711,0.0,cudaLaunchKernel\n"
                "0.0,49593,2,24796.5,24796.5,707,48886,34067.7,cudaEventCreate\n"
                "0.0,22341,1,22341.0,22341.0,22341,22341,0.0,cuLibraryUnload\n"
                "0.0,18196,2,9098.0,9098.0,7920,10276,1665.9,cudaEventRecord\n"
                "0.0,15060,1,15060.0,15060.0,15060,15060,0.0,cudaEventSynchronize\n"
                "0.0,1012,2,506.0,506.0,205,807,425.7,cudaEventDestroy\n");
    assert_rows(&trace, "cuda_gpu_mem_time_sum",
                "68.3,180949528,2,90474764.0,90474764.0,89939258,91010270,757319.8,"
                "[CUDA memcpy Host-to-Device]\n"
                "31.7,83834368,1,83834368.0,83834368.0,83834368,83834368,0.0,"
                "[CUDA memcpy Device-to-Host]\n");
    assert_rows(
        &trace, "cuda_gpu_mem_size_sum",
        "2147.484,2,1073.742,1073.742,1073.742,1073.742,0.000,[CUDA memcpy Host-to-Device]\n"
        "1073.742,1,1073.742,1073.742,1073.742,1073.742,0.000,[CUDA memcpy Device-to-Host]\n");
}

TEST(ties_round_up) {
    assert_true(tenths_cell(5, 4).real == 1.3); // printf gives 1.2
    const struct column megabytes = {.decimals = 3};
    for (int64_t kilobytes = 0; kilobytes < 100000000; kilobytes += 1 + kilobytes / 100) {
        double bytes = 1000 * (double)kilobytes + 500;
        assert_int_equal(llround(1000 * rounded_number(megabytes_cell(bytes), &megabytes)),
                         kilobytes + 1);
        assert_int_equal(llround(1000 * rounded_number(megabytes_cell(bytes - 1), &megabytes)),
                         kilobytes);
    }
}

static int compare_values(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST(the_median_is_that_of_the_sorted_values) {
    for (int round = 0; round < 3000; round++) {
        int64_t values[200], spread = 1 + random_below(round % 2 ? 5 : 1000000);
        size_t count = 1 + (size_t)random_below(COUNT_OF(values));
        for (size_t i = 0; i < count; i++)
            values[i] = random_below(spread);
        struct totals totals = totals_of(values, count);
        qsort(values, count, sizeof *values, compare_values);
        assert_int_equal(2 * totals.median, values[(count - 1) / 2] + values[count / 2]);
        assert_true(totals.min == values[0] && totals.max == values[count - 1]);
    }
}

TEST(a_tally_has_the_totals_of_its_values) {
    for (int round = 0; round < 1000; round++) {
        struct tally tally = {0};
        int64_t values[100];
        size_t count = 1 + (size_t)random_below(COUNT_OF(values));
        for (size_t i = 0; i < count; i++) {
            values[i] = random_below(INT64_C(1) << round % 45);
            tally_add(&tally, values[i]);
        }

        struct totals got = tally_totals(&tally), expected = totals_of(values, count);
        assert_true(got.sum == expected.sum && got.min == expected.min && got.max == expected.max);
        assert_true(got.median == expected.median && got.mean == expected.mean);
        assert_true(fabs(got.deviation - expected.deviation) <= 1e-9 * expected.deviation);
        tally_clear(&tally);
    }
}

TEST(spans_sort_at_any_scale) {
    static struct span spans[5000];
    for (int bits = 0; bits < 62; bits++) {
        int64_t sum = 0;
        for (size_t i = 0; i < COUNT_OF(spans); i++) {
            spans[i] = (struct span){.start_ns = random_below(INT64_C(1) << bits) - 99,
                                     .end_ns = random_below(9)};
            sum += spans[i].start_ns ^ spans[i].end_ns;
        }

        spans_sort(spans, NULL, COUNT_OF(spans));
        for (const struct span *span = spans; span < spans + COUNT_OF(spans); span++) {
            sum -= span->start_ns ^ span->end_ns;
            assert_true(span == spans || span[-1].start_ns < span->start_ns ||
                        (span[-1].start_ns == span->start_ns && span[-1].end_ns >= span->end_ns));
        }
        assert_int_equal(sum, 0);
    }
}

// The thread that has no ranges.
enum { HELPER = 3 };

static void add_random_thread(struct trace *trace, uint32_t thread) {
    uint32_t call =
        add_site(trace, (struct site){.kind = SITE_RUNTIME_CALL, .thread_id = thread}, "launch");
    uint32_t ranges[] = {
        add_site(trace, (struct site){.kind = SITE_START, .thread_id = thread}, "range"),
        add_site(trace, (struct site){.kind = SITE_PUSH, .thread_id = thread}, "range"),
    };
    uint32_t kernel = add_site(trace, (struct site){.kind = SITE_KERNEL}, "kernel");

    if (thread != HELPER)
        add_span(trace, ranges[1], 1, 200, 0);
    for (uint32_t i = 1; i <= 40; i++) {
        int64_t called_ns = 1 + random_below(100), begun_ns = called_ns + random_below(50);
        int64_t opened_ns = 1 + random_below(100);
        add_span(trace, call, called_ns, 1, 100 * thread + i);
        add_span(trace, kernel, begun_ns, 5, 100 * thread + i);
        if (thread != HELPER)
            add_span(trace, ranges[i % 2], opened_ns, random_below(60), 0);
    }
}

TEST(projection_agrees_with_trying_every_pair) {
    for (int round = 0; round < 100; round++) {
        AUTO_TRACE struct trace trace = {0};
        add_random_thread(&trace, 1);
        add_random_thread(&trace, 2);
        add_random_thread(&trace, HELPER);

        trace_finish(&trace);
        AUTO_FREE struct projection *projections = project_ranges(&trace);
        FOR_EACH (range, trace.ranges) {
            struct projection expected = {.start_ns = INT64_MAX, .end_ns = INT64_MIN};
            FOR_EACH (work, trace.work) {
                const struct span *call = call_of(&trace, work);
                assert_int_equal(call->correlation, work->correlation);
                uint32_t caller = site_of(&trace, call)->thread_id;
                const struct site *site = site_of(&trace, range);
                if ((caller == site->thread_id || caller == HELPER || site->kind == SITE_START) &&
                    call->start_ns >= range->start_ns && call->start_ns < range->end_ns) {
                    expected.start_ns = MIN(expected.start_ns, work->start_ns);
                    expected.end_ns = MAX(expected.end_ns, work->end_ns);
                    expected.work_count++;
                }
            }

            struct projection got = projections[range - trace.ranges];
            assert_true(got.start_ns == expected.start_ns && got.end_ns == expected.end_ns);
            assert_int_equal(got.work_count, expected.work_count);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summaries_reproduce_a_worked_example),
        cmocka_unit_test(ties_round_up),
        cmocka_unit_test(the_median_is_that_of_the_sorted_values),
        cmocka_unit_test(a_tally_has_the_totals_of_its_values),
        cmocka_unit_test(spans_sort_at_any_scale),
        cmocka_unit_test(projection_agrees_with_trying_every_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
