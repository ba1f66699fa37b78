// The GPU's hardware counters for each kernel as a whole, and the card's peaks. These counters need
// the GPU to themselves, so one worker runs at a time. Its set-up is slow, so it takes as many
// kernels as it can. If one of them ends the worker, another carries on with the next.
#include "base/containers.h"
#include "counters/profiler.h"
#include "counters/range.h"
#include "explain/counter_source.h"
#include "measure/engine.h"
#include "measure/measured_peaks.h"
#include "worker/worker.h"

// In memory that the parent and the worker share.
struct hardware_shared {
    _Atomic bool gpu_is_free; // the worker launches nothing until the parent sets this
    struct peaks peaks;
};

struct hardware_job {
    const struct gathering *gathering;
    struct explanation *first, *end; // the kernels that this worker takes
    struct hardware_shared *shared;
};

// The worker's side

// The kernel that is being measured, with its memory.
struct current_kernel {
    const struct gathering *gathering;
    const struct explanation *explanation; // NULL before the first
    struct stage stage;
    struct launch launch;
    struct engine *engine; // for flushing the cache
};

static int restore_pass(void *argument) {
    struct current_kernel *current = argument;
    FOR_EACH (region, current->stage.regions)
        if (region->role != ROLE_INPUT)
            TRY(current->stage.reset(&current->stage, region));
    TRY(launch_ready(&current->launch, &current->stage));

    if (current->gathering->options->cache == CACHE_COLD)
        TRY(engine_flush(current->engine, NULL));
    return CHECK_CU(cuCtxSynchronize);
}

static int launch_pass(void *argument) {
    const struct current_kernel *current = argument;
    return counter_source_launch(current->gathering, current->explanation, &current->launch);
}

// Kernels of one problem share their memory, which is then loaded only once.
static int switch_kernel(struct current_kernel *current, const struct explanation *next) {
    const struct subject *subject = current->gathering->subject;
    const struct explanation *previous = current->explanation;
    bool loaded = previous && previous->entry->problem == next->entry->problem;
    if (previous && !loaded) {
        subject_unload(subject, &current->stage);
    }
    if (!loaded)
        TRY(subject->kind->load(subject, next->entry, OWN_LAUNCH, &current->stage));

    current->explanation = next;
    launch_clear(&current->launch);
    return subject->kind->prepare(subject, next->entry, &current->stage, &current->launch);
}

// Replies with a struct metric_value for each formula, kernel after kernel.
static int measure_kernels(const struct hardware_job *job, struct range_profiler *profiler,
                           FILE *reply) {
    const struct metric_formula *formulas = profiler->formulas;
    struct current_kernel current = {.gathering = job->gathering};
    struct range_work work = {.restore = restore_pass, .launch = launch_pass, .argument = &current};
    AUTO_FREE double *values = xcalloc(arrlenu(formulas), sizeof *values);

    for (const struct explanation *next = job->first; next < job->end; next++) {
        TRY(switch_kernel(&current, next));
        if (!current.engine) {
            TRY(engine_open(&current.engine));
            TRY(peaks_measure(current.engine, NULL, &job->shared->peaks));
        }
        TRY(range_measure(profiler, &work, values));

        for (size_t i = 0; i < arrlenu(formulas); i++) {
            struct metric_value value = {.value = values[i]};
            memcpy(value.unit, formulas[i].unit, sizeof value.unit);
            fwrite(&value, sizeof value, 1, reply);
        }
        fflush(reply); // the next kernel may end this process
    }
    return STATUS_OK;
}

static int measure_in_worker(void *argument, FILE *reply) {
    const struct hardware_job *job = argument;
    TRY(subject_start_gpu(job->gathering->subject, job->first->entry));
    CUdevice device;
    TRY_CU(cuCtxGetDevice, &device);
    // These stand if the counters cannot be read.
    job->shared->peaks = peaks_of(device, nominal_clock_rates(device));

    char chip[CHIP_NAME_BYTES];
    struct catalogue catalogue;
    struct metric_formula *formulas = NULL;
    struct range_profiler profiler = {0};
    TRY(counters_start(chip));
    TRY(catalogue_open(&catalogue, chip));
    TRY(metrics_resolve(&catalogue, job->gathering->options->metrics, &formulas));
    TRY(range_plan(&profiler, &catalogue, formulas));

    while (!job->shared->gpu_is_free)
        sleep_ns(MILLISECOND_NS);
    return measure_kernels(job, &profiler, reply);
}

// The parent's side

struct hardware_state {
    struct hardware_job job;
    struct worker worker;
    bool has_worker; // start_worker() has given it kernels, so finish_worker() is due
    int status;      // of the last worker
};

static const struct explanation *end_of(const struct gathering *gathering) {
    return gathering->explanations + arrlen(gathering->explanations);
}

// Moves the job on to all remaining kernels or, if the subject cannot unload a problem, to those of
// the next problem. False if none is left.
static bool take_next_kernels(struct hardware_job *job) {
    const struct explanation *end = end_of(job->gathering);
    bool can_unload = !job->gathering->subject->one_problem_a_worker;
    job->first = job->end;
    while (job->end < end && (can_unload || job->end->entry->problem == job->first->entry->problem))
        job->end++;
    return job->first < end;
}

// If the machine was at fault, as without permission, another worker would fail too.
static void start_worker(struct hardware_state *state) {
    state->has_worker =
        state->status != STATUS_NO_GPU && !worker_interrupted() && take_next_kernels(&state->job);
    if (!state->has_worker)
        return;

    state->worker = (struct worker){.job = measure_in_worker, .argument = &state->job};
    state->status = worker_start(&state->worker);
}

// Gives the first kernel that the worker did not finish.
static struct explanation *keep_values(const struct hardware_job *job,
                                       const struct worker *worker) {
    size_t count = USUAL_METRICS + arrlenu(job->gathering->options->metrics);
    size_t bytes = count * sizeof(struct metric_value);
    struct explanation *next = job->first;
    for (size_t at = 0; at + bytes <= worker->reply_bytes; at += bytes, next++)
        memcpy(arraddnptr(next->evidence.values, count), worker->reply + at, bytes);
    return next;
}

static void finish_worker(struct hardware_state *state) {
    struct hardware_job *job = &state->job;
    const struct gathering *gathering = job->gathering;
    gathering->options->show_progress("reading hardware counters: %td of %td kernels",
                                      job->first - gathering->explanations,
                                      arrlen(gathering->explanations));
    if (!state->status)
        state->status = worker_wait(&state->worker);

    // Later kernels get the peaks too, since no other worker may follow.
    for (struct explanation *next = job->first; next < end_of(gathering); next++)
        next->evidence.peaks = job->shared->peaks;

    struct explanation *failed = keep_values(job, &state->worker);
    if (state->status && failed < job->end) {
        counter_source_note_failure(gathering, failed, state->status);
        job->end = failed + 1; // where the next worker starts
    }
    free(state->worker.reply);
}

static void *start(const struct gathering *gathering) {
    struct hardware_state *state = xcalloc(1, sizeof *state);
    state->job = (struct hardware_job){.gathering = gathering,
                                       .end = gathering->explanations,
                                       .shared = worker_share(sizeof *state->job.shared)};
    start_worker(state);
    return state;
}

static void collect(const struct gathering *gathering, void *argument) {
    (void)gathering;
    struct hardware_state *state = argument;
    state->job.shared->gpu_is_free = true;
    while (state->has_worker) {
        finish_worker(state);
        start_worker(state);
    }

    worker_unshare(state->job.shared, sizeof *state->job.shared);
    free(state);
}

const struct counter_source hardware_counter_source = {.start = start, .collect = collect};
