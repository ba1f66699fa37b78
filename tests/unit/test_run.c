// The loop finder and the replay, on fixed random numbers.
#include "unit.h"

#include "report/run/dependencies.h"
#include "report/run/loop.h"
#include "trace/finish.h"

enum { ROUNDS = 200 };

// Each part of a program has kernels of its own.
enum { START_UP = 1000, EMBEDDING = 2000, LAYER = 3000, HEAD = 4000, LOGGING = 5000 };

static void add_launches(struct launch **launches, uint32_t first_name, int64_t count) {
    for (uint32_t i = 0; i < count; i++)
        arrput(*launches,
               ((struct launch){.name = first_name + i, .is_kernel = true, .gpu_ns = 9}));
}

static void add_start_up(struct launch **launches, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        add_launches(launches, START_UP + (uint32_t)random_below(20), 1);
}

struct model {
    int64_t layers, layer_length, head_length;
    bool meets_host;
};

static struct model random_model(void) {
    return (struct model){.layers = 1 + random_below(12),
                          .layer_length = 2 + random_below(20),
                          .head_length = 1 + random_below(30),
                          .meets_host = random_below(2)};
}

static void add_step(struct launch **launches, const struct model *model) {
    add_launches(launches, EMBEDDING, 1);
    arrlast(*launches).meets_host = model->meets_host;
    for (int64_t layer = 0; layer < model->layers; layer++)
        add_launches(launches, LAYER, model->layer_length);
    add_launches(launches, HEAD, model->head_length);
}

TEST(each_step_of_a_model_is_found_exactly) {
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARRAY struct launch *launches = NULL;
        AUTO_ARRAY uint32_t *expected = NULL;
        struct model model = random_model();
        add_start_up(&launches, random_below(12));
        for (int64_t steps = 3 + random_below(30); steps--;) {
            arrput(expected, (uint32_t)arrlen(launches));
            add_step(&launches, &model);
        }
        arrput(expected, (uint32_t)arrlen(launches));
        add_launches(&launches, LOGGING, random_below(3));

        AUTO_ARRAY uint32_t *bounds = loop_find(launches);
        assert_int_equal(arrlen(bounds), arrlen(expected));
        assert_memory_equal(bounds, expected, arrlenu(expected) * sizeof *expected);
    }
}

TEST(logging_and_changing_kernels_do_not_hide_the_steps) {
    enum { STEPS = 60 };
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARRAY struct launch *launches = NULL;
        struct model model = random_model();
        model.meets_host = true;
        model.head_length += 20;
        add_start_up(&launches, random_below(300));
        for (int64_t step = 1, period = 2 + random_below(15); step <= STEPS; step++) {
            add_step(&launches, &model);
            launches[arrlen(launches) - 1 - random_below(5)].name += 100 * random_below(4);
            add_launches(&launches, LOGGING, step % period ? 0 : 2);
        }

        AUTO_ARRAY uint32_t *bounds = loop_find(launches);
        assert_in_range(arrlen(bounds) - 1, STEPS - 1, STEPS);
    }
}

TEST(an_epoch_is_no_step) {
    enum { EPOCHS = 4, STEPS = 100 };
    struct model model = {.layers = 3, .layer_length = 8, .head_length = 9, .meets_host = true};
    AUTO_ARRAY struct launch *launches = NULL;
    for (int step = 1; step <= EPOCHS * STEPS; step++) {
        add_step(&launches, &model);
        add_launches(&launches, LOGGING, step % STEPS ? 0 : 600);
    }

    AUTO_ARRAY uint32_t *bounds = loop_find(launches);
    assert_int_equal(arrlen(bounds) - 1, EPOCHS * STEPS);
}

TEST(two_passes_of_equal_length_are_one_step) {
    enum { STEPS = 8, PASS_LENGTH = 40 };
    AUTO_ARRAY struct launch *launches = NULL;
    for (int pass = 0; pass < 2 * STEPS; pass++) {
        add_launches(&launches, EMBEDDING, 2);
        arrlast(launches).meets_host = true;
        add_launches(&launches, pass % 2 ? HEAD : LAYER, PASS_LENGTH);
    }

    AUTO_ARRAY uint32_t *bounds = loop_find(launches);
    assert_int_equal(arrlen(bounds) - 1, STEPS);
}

TEST(a_pair_that_comes_twice_in_a_step_does_not_cut_it) {
    for (int steps = 8; steps < 20; steps++) {
        AUTO_ARRAY struct launch *launches = NULL;
        for (int step = 0; step < steps; step++) {
            add_launches(&launches, EMBEDDING, 2);
            add_launches(&launches, LAYER, 500);
            add_launches(&launches, EMBEDDING, 2);
            add_launches(&launches, HEAD, 3);
        }
        AUTO_ARRAY uint32_t *bounds = loop_find(launches);
        assert_int_equal(arrlen(bounds), steps + 1);
    }
}

TEST(an_autotuner_and_the_loading_of_weights_are_start_up) {
    enum { STEPS = 10 };
    struct model model = {.layers = 6, .layer_length = 10, .head_length = 9};
    AUTO_ARRAY struct launch *launches = NULL;
    for (int i = 0; i < 500; i++)
        arrput(launches, ((struct launch){.name = 1, .meets_host = true, .gpu_ns = 9}));
    for (int i = 0; i < 500; i++)
        add_launches(&launches, START_UP, 2);
    for (int step = 0; step < STEPS; step++)
        add_step(&launches, &model);

    AUTO_ARRAY uint32_t *bounds = loop_find(launches);
    assert_int_equal(arrlen(bounds) - 1, STEPS);
}

TEST(work_that_does_not_repeat_has_no_loop) {
    AUTO_ARRAY struct launch *launches = NULL;
    assert_null(loop_find(launches));
    add_launches(&launches, START_UP, 500);
    assert_null(loop_find(launches));
}

static uint32_t add_site(struct trace *trace, struct site site, const char *name) {
    site.name = trace_intern(trace, name);
    return trace_add_site(trace, site);
}

// Calls and work of every role, from two processes, with no regard for cause and effect.
static void add_random_spans(struct trace *trace, uint32_t process) {
    static const char *const calls[] = {
        "cudaStreamSynchronize", "cudaDeviceSynchronize", "cudaEventSynchronize", "cudaFree",
        "cudaEventRecord",       "cudaStreamWaitEvent",   "cudaLaunchKernel",     "cudaMemcpy"};
    enum { FIRST_LAUNCH = 6, THREADS = 3, STREAMS = 3 };
    int64_t host_ns[THREADS] = {0};
    for (uint32_t id = 1; id < 100; id++) {
        uint32_t thread = (uint32_t)random_below(THREADS);
        int64_t choice =
            random_below(2) ? random_below(FIRST_LAUNCH) : FIRST_LAUNCH + random_below(2);
        struct site site = {.kind = SITE_RUNTIME_CALL, .process = process, .thread_id = thread};
        struct span span = {.start_ns = host_ns[thread] + 1 + random_below(300000),
                            .correlation = id,
                            .site = add_site(trace, site, calls[choice])};
        host_ns[thread] = span.end_ns = span.start_ns + random_below(100000);
        trace_add_span(trace, span);
        if (choice < FIRST_LAUNCH)
            continue;

        site = (struct site){.kind = choice == FIRST_LAUNCH ? SITE_KERNEL : SITE_COPY,
                             .copy = choice == FIRST_LAUNCH ? COPY_UNKNOWN : COPY_DEVICE_TO_HOST,
                             .process = process,
                             .stream = (uint32_t)random_below(STREAMS)};
        span.site = add_site(trace, site, random_below(5) ? "kernel" : "ncclAllReduce");
        span.start_ns += random_below(200000);
        span.end_ns = span.start_ns + random_below(200000);
        trace_add_span(trace, span);
    }
}

static struct graph random_graph(struct trace *trace, int processes) {
    trace_add_gpu(trace, (struct gpu){0}, 0);
    for (int i = 0; i < processes; i++)
        add_random_spans(trace, trace_add_process(trace, i));
    trace_finish(trace);

    struct roles roles = roles_of(trace);
    struct collectives collectives = collectives_of(trace, &roles);
    struct graph graph = dependencies_of(trace, &roles, &collectives, 0, INT64_MAX);
    collectives_clear(&collectives);
    roles_clear(&roles);
    return graph;
}

static int64_t replayed_end_ns(const struct graph *graph, const int64_t *lags_ns) {
    AUTO_FREE int64_t *times_ns = graph_replay_points(graph, lags_ns);
    int64_t end_ns = 0;
    for (ptrdiff_t i = 0; i < arrlen(graph->recorded_ns); i++)
        end_ns = MAX(end_ns, times_ns[i]);
    return end_ns;
}

TEST(an_unchanged_replay_ends_when_the_trace_does) {
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_TRACE struct trace trace = {0};
        struct graph graph = random_graph(&trace, 1 + round % 2);
        AUTO_FREE int64_t *lags_ns = graph_lags(&graph);
        assert_in_range(replayed_end_ns(&graph, lags_ns), trace.end_ns - trace.end_ns * 15 / 1000,
                        trace.end_ns);
        graph_clear(&graph);
    }
}

TEST(only_the_critical_path_can_shorten_a_run) {
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_TRACE struct trace trace = {0};
        struct graph graph = random_graph(&trace, 1 + round % 2);
        AUTO_FREE int64_t *lags_ns = graph_lags(&graph);
        int64_t end_ns = replayed_end_ns(&graph, lags_ns), path_ns = 0;

        FOR_EACH (edge, graph.edges)
            lags_ns[edge - graph.edges] -= random_below(50000);
        assert_true(replayed_end_ns(&graph, lags_ns) < end_ns);

        AUTO_ARRAY const struct edge **path = graph_critical_path(&graph);
        FOR_EACH (edge, path) {
            lags_ns[*edge - graph.edges] = (*edge)->lag_ns;
            path_ns += (*edge)->lag_ns;
        }
        assert_int_equal(path_ns, end_ns);
        assert_int_equal(replayed_end_ns(&graph, lags_ns), end_ns);
        graph_clear(&graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_of_a_model_is_found_exactly),
        cmocka_unit_test(logging_and_changing_kernels_do_not_hide_the_steps),
        cmocka_unit_test(an_epoch_is_no_step),
        cmocka_unit_test(two_passes_of_equal_length_are_one_step),
        cmocka_unit_test(a_pair_that_comes_twice_in_a_step_does_not_cut_it),
        cmocka_unit_test(an_autotuner_and_the_loading_of_weights_are_start_up),
        cmocka_unit_test(work_that_does_not_repeat_has_no_loop),
        cmocka_unit_test(an_unchanged_replay_ends_when_the_trace_does),
        cmocka_unit_test(only_the_critical_path_can_shorten_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
