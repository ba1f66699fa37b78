#include "report/report.h"

#include "base/status.h"
#include "report/headline.h"
#include "report/job/sample.h"
#include "report/run/overlay.h"
#include "report/run/what_if.h"
#include "trace/stacks.h"

static const struct {
    const struct table_spec *spec;
    void (*build)(const struct trace *trace, struct table *table);
} builders[] = {
#define X(name) {&name##_spec, name##_build},
#include "trace_tables.inc"
#undef X
};

static const struct {
    const struct table_spec *spec;
    void (*build)(struct run *run, struct table *table);
} run_builders[] = {
#define X(name) {&name##_spec, name##_build},
#include "run_tables.inc"
#undef X
};

static void (*const rules[])(const struct run *run, struct advice **list) = {
#define X(name) name##_rule,
#include "rules.inc"
#undef X
};

const char report_tables[] = "summary "
#define X(name) #name " "
#include "run_tables.inc"
#include "trace_tables.inc"
#undef X
                             "what_if findings";

char *report_usual_tables(const struct trace *trace, const char *more) {
    return concat("summary findings ", cuda_process_count(trace) > 1 ? "process_sum rank_sum " : "",
                  trace_has_stacks(trace) ? "line_sum op_sum " : "",
                  arrlen(trace->memory) ? "memory_sum " : "",
                  "cuda_api_sum cuda_gpu_kern_sum cuda_gpu_mem_time_sum cuda_gpu_mem_size_sum "
                  "nvtx_sum osrt_sum",
                  *more ? " " : "", more, NULL);
}

static void build_findings(struct run *run, struct table *findings, struct overlay *overlay) {
    run_prepare_replay(run);
    struct advice *list = NULL;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i](run, &list);
    advice_rank(run, list, findings, overlay);
}

static void build_table(struct run *run, const char *name, const struct report_request *request,
                        struct result *result) {
    const struct table *summed = request->job ? result_find(&request->job->tables, name) : NULL;
    if (summed) {
        struct table *table = result_table(result, summed->spec);
        for (size_t row = 0; row < summed->row_count; row++)
            table_add_row(table, &summed->cells[row * summed->spec->column_count]);
        return;
    }

    if (same_text(name, "summary")) {
        headline_build(run, result);
        if (request->job)
            sample_tell(request->job, result);
    }
    if (same_text(name, "findings"))
        build_findings(run, result_table(result, &findings_spec), request->overlay);
    if (same_text(name, "what_if")) // empty unless there are questions
        result_table(result, &what_if_spec);

    for (size_t i = 0; i < COUNT_OF(run_builders); i++)
        if (same_text(run_builders[i].spec->name, name))
            run_builders[i].build(run, result_table(result, run_builders[i].spec));
    for (size_t i = 0; i < COUNT_OF(builders); i++)
        if (same_text(builders[i].spec->name, name))
            builders[i].build(run->trace, result_table(result, builders[i].spec));
}

int report_answer(const struct trace *trace, const struct report_request *request,
                  struct result *result) {
    enum { MAX_STEPS_IN_OVERVIEW = 1000 };
    AUTO_RUN struct run run = {0};
    TRY(run_open(trace, request->step_range, &run));
    if (request->job)
        run.whole = &request->job->run;
    headline_context(&run, result);

    AUTO_FREE char *list = xstrdup(request->tables);
    for (char *rest = list, *name; (name = strtok_r(rest, " ", &rest));) {
        bool too_long = request->overview && same_text(name, "steps") &&
                        run.steps.count > MAX_STEPS_IN_OVERVIEW;
        if (!too_long && !result_find(result, name))
            build_table(&run, name, request, result);
    }
    if (request->overlay) {
        overlay_add_steps(&run, request->overlay);
        overlay_add_path(&run, request->overlay);
    }

    if (!request->what_ifs)
        return STATUS_OK;
    run_prepare_replay(&run);
    return what_if_answer(&run, request->what_ifs, result);
}
