#include "report/job/job.h"

#include "base/status.h"
#include "report/memory_use.h"
#include "report/report.h"
#include "report/totals.h"
#include "table/specs.h"
#include "trace/finish.h"

// Until job_finish(), the job's own times are those of the readers, which all files share.
static struct stretch shifted(struct stretch stretch, int64_t by_ns) {
    return (struct stretch){stretch.from_ns + by_ns, stretch.to_ns + by_ns};
}

int job_open(struct job *job, const struct trace *lead, const char *step_range) {
    AUTO_RUN struct run run = {0};
    TRY(run_open(lead, step_range, &run));
    job->run.steps = run.steps;
    run.steps = (struct steps){0};
    job->run.step_work = shifted(run.step_work, lead->start_unix_ns);
    job->sums = sums_new();
    return STATUS_OK;
}

static void add_processes(struct job *job, const struct run *run) {
    struct trace *outline = &job->outline;
    usage_add_processes(run->trace, &job->run.process_usages);
    FOR_EACH (process, run->trace->processes) {
        uint32_t index = trace_add_process(outline, process->pid);
        outline->processes[index].rank = process->rank;
        outline->processes[index].name = trace_keep(outline, process->name);
        outline->processes[index].used_cuda = process->used_cuda;
    }

    struct gpu_usage *sum = &job->run.usage, own = usage_of(run->trace);
    sum->busy_ns += own.busy_ns;
    sum->kernel_ns += own.kernel_ns;
    sum->copy_ns += own.copy_ns;
    sum->kernels += own.kernels;
    sum->copies += own.copies;
    work_total_add(&sum->whole_graphs, own.whole_graphs);
    work_total_add(&sum->estimates, own.estimates);
}

// It keeps only what tells ranks and collectives apart.
static uint32_t add_site(struct job *job, const struct trace *trace, const struct site *site) {
    struct site copy = {
        .kind = SITE_KERNEL,
        .name = trace_intern(&job->outline, trace_string(trace, site->label)),
        .device = site->device,
        .process = arrlast(job->files).first_process + site->process,
        .gpu = trace_add_gpu(&job->outline, trace->gpus[site->gpu], site->device),
    };
    return trace_add_site(&job->outline, copy);
}

static void add_outline(struct job *job, const struct run *run) {
    const struct trace *trace = run->trace;
    AUTO_FREE bool *seen = XCNEWVEC(bool, arrlenu(run->roles.ranks));
    AUTO_FREE uint32_t *sites = XCNEWVEC(uint32_t, arrlenu(trace->sites)); // counted from 1
    FOR_EACH (work, trace->work) {
        const struct site_role *own = role_of(&run->roles, work);
        if (seen[own->rank] && own->role != ROLE_COMMUNICATION)
            continue;
        seen[own->rank] = true;
        if (!sites[work->site])
            sites[work->site] = 1 + add_site(job, trace, site_of(trace, work));

        struct span span = {.start_ns = work->start_ns + trace->start_unix_ns,
                            .end_ns = work->end_ns + trace->start_unix_ns,
                            .site = sites[work->site] - 1};
        trace_add_span(&job->outline, span);
    }

    trace_add_run(&job->outline, trace->start_ns + trace->start_unix_ns,
                  trace->end_ns + trace->start_unix_ns);
    job->outline.windowed |= trace->windowed;
}

static void add_parts(struct job *job, const struct run *run) {
    struct stretch steps = shifted(job->run.step_work, -run->trace->start_unix_ns);
    AUTO_FREE struct parts *parts =
        parts_by_rank(run->trace, &run->roles, steps.from_ns, steps.to_ns);
    for (ptrdiff_t i = 0; i < arrlen(run->roles.ranks); i++)
        arrput(job->parts, parts[i]);
}

// A failed call's subject is its name. That of the other errors is a process, and tells no kinds
// apart.
static void note_errors(struct job *job, const struct run *run, struct job_file *file) {
    struct advice *list = NULL;
    failed_call_rule(run, &list);
    ptrdiff_t failed_calls = arrlen(list);
    incomplete_trace_rule(run, &list);
    out_of_memory_rule(run, &list);

    FOR_EACH (advice, list) {
        const char *kind = advice - list < failed_calls ? advice->subject : advice->rule;
        file->has_error = true;
        if (names_include(job->errors, kind))
            continue;
        file->has_new_error = true;
        arrput(job->errors, xstrdup(kind));
    }
    advice_free(list);
}

static void note_peaks(const struct trace *trace, struct job_file *file) {
    FOR_EACH (history, trace->memory) {
        struct memory_peak peak = memory_peak_of(history);
        const int64_t bytes[PEAK_KINDS] = {peak.used_bytes, peak.reserved_bytes, peak.tensor_bytes};
        for (int i = 0; i < PEAK_KINDS; i++)
            file->peak_bytes[i] = MAX(file->peak_bytes[i], bytes[i]);
    }
}

void job_add(struct job *job, const struct trace *trace) {
    AUTO_RUN struct run run = {.trace = trace, .roles = roles_of(trace)};
    struct job_file file = {.records = record_count(trace),
                            .first_process = (uint32_t)arrlen(job->outline.processes)};
    note_errors(job, &run, &file);
    note_peaks(trace, &file);
    arrput(job->files, file);

    add_processes(job, &run);
    add_outline(job, &run);
    add_parts(job, &run);
    sums_add(job->sums, trace);
}

void job_finish(struct job *job) {
    sums_build(job->sums, &job->tables);
    sums_free(job->sums);
    job->sums = NULL;

    struct run *run = &job->run;
    trace_finish(&job->outline);
    run->trace = &job->outline;
    run->roles = roles_of(run->trace);
    run->usage.gpus = (int)arrlen(job->outline.gpus);
    // Files that share a GPU may have kept it busy at the same time.
    run->usage.busy_ns = (int64_t)MIN((double)run->usage.busy_ns,
                                      (double)run->usage.gpus * (double)job->outline.end_ns);

    int64_t recorded_ns = run->steps.count ? run->steps.gpu_bounds_ns[0] : 0;
    run->step_work = shifted(run->step_work, -job->outline.start_unix_ns);
    FOR_EACH (bound_ns, run->steps.gpu_bounds_ns)
        *bound_ns += run->step_work.from_ns - recorded_ns;

    // Ranks are numbered by process and device, here as in each file.
    run->can_replay = true;
    run->collectives = collectives_of(run->trace, &run->roles);
    run->rank_times = rank_times_of(run, job->parts);
    rank_sum_build(run, result_table(&job->tables, &rank_sum_spec));
    collectives_clear(&run->collectives);
}

void job_clear(struct job *job) {
    arrfree(job->files);
    run_clear(&job->run);
    trace_clear(&job->outline);
    result_clear(&job->tables);
    sums_free(job->sums);
    arrfree(job->parts);
    names_clear(&job->errors);
}
