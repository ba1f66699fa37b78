#include "explain/replays.h"

#include "base/containers.h"
#include "measure/engine.h"
#include "measure/measured_peaks.h"
#include "worker/worker.h"

// In memory that the parent and the worker share.
struct replays_shared {
    _Atomic bool gpu_is_free; // the worker launches nothing until the parent sets this
    struct peaks peaks;
    bool peaks_are_measured;
    struct peaks known_peaks; // what an earlier source measured; or zeros
};

struct replays_job {
    const struct gathering *gathering;
    const struct replay_steps *steps;
    struct explanation *first; // from which this worker takes as many kernels as it can
    struct replays_shared *shared;
};

// What the worker writes before each kernel's reply.
struct reply_header {
    size_t bytes;
    double memory_bytes;
};

// The worker's side

int replay_restore(void *argument) {
    struct replay *replay = argument;
    FOR_EACH (region, replay->stage.regions)
        if (region->role != ROLE_INPUT)
            TRY(replay->stage.reset(&replay->stage, region));
    TRY(launch_ready(&replay->launch, &replay->stage));

    if (replay->gathering->options->cache == CACHE_COLD)
        TRY(engine_flush(replay->engine, NULL));
    return CHECK_CU(cuCtxSynchronize);
}

int replay_launch(void *argument) {
    const struct replay *replay = argument;
    return counter_source_launch(replay->gathering, replay->explanation, &replay->launch);
}

// Kernels of one problem share their memory, which is then loaded only once.
static int load_memory(struct replay *replay, const struct explanation *next) {
    const struct subject *subject = replay->gathering->subject;
    const struct explanation *previous = replay->explanation;
    bool loaded = previous && previous->entry->problem == next->entry->problem;
    if (previous && !loaded)
        subject_unload(subject, &replay->stage);
    if (!loaded)
        TRY(subject->kind->load(subject, next->entry, OWN_LAUNCH, &replay->stage));

    replay->explanation = next;
    return STATUS_OK;
}

static int begin_measuring(const struct replays_job *job, struct replay *replay) {
    TRY(engine_open(&replay->engine));
    // That takes a quarter of a second where the clock is held low. A kernel that needs its own
    // worker may be on another GPU.
    if (job->shared->known_peaks.sms && !job->first->entry->needs_own_worker)
        job->shared->peaks = job->shared->known_peaks;
    else
        TRY(peaks_measure(replay->engine, NULL, &job->shared->peaks));
    job->shared->peaks_are_measured = true;
    replay->peaks = job->shared->peaks;
    return job->steps->take_gpu ? job->steps->take_gpu(job->gathering) : STATUS_OK;
}

static int measure_kernel(const struct replays_job *job, struct replay *replay, FILE *reply) {
    const struct subject *subject = job->gathering->subject;
    launch_clear(&replay->launch);
    TRY(subject->kind->prepare(subject, replay->explanation->entry, &replay->stage,
                               &replay->launch));

    struct reply_header header = {0};
    FOR_EACH (region, replay->stage.regions)
        header.memory_bytes += (double)region->bytes;
    replay->memory_bytes = header.memory_bytes;

    AUTO_FREE char *part = NULL;
    FILE *out = open_memstream(&part, &header.bytes);
    if (!out)
        xmalloc_failed(BUFSIZ);
    int status = job->steps->measure(replay, out);
    fclose(out);
    TRY(status);

    fwrite(&header, sizeof header, 1, reply);
    fwrite(part, 1, header.bytes, reply);
    fflush(reply); // the next kernel may end this process
    return STATUS_OK;
}

static const struct explanation *end_of(const struct gathering *gathering) {
    return gathering->explanations + arrlen(gathering->explanations);
}

static bool may_go_on_to(const struct replays_job *job, const struct explanation *next) {
    if (next == end_of(job->gathering))
        return false;
    if (next == job->first || next->entry->problem == next[-1].entry->problem)
        return true;
    return !next->entry->needs_own_worker && !next[-1].entry->needs_own_worker;
}

static int measure_in_worker(void *argument, FILE *reply) {
    const struct replays_job *job = argument;
    if (job->steps->before_driver)
        job->steps->before_driver();
    TRY(subject_start_gpu(job->gathering->subject, job->first->entry));
    CUdevice device;
    TRY_CU(cuCtxGetDevice, &device);
    // These stand if the counters cannot be read.
    job->shared->peaks = peaks_of(device, nominal_clock_rates(device));
    // CUPTI remembers code that was unloaded. It then puts samples down to the wrong kernel, or
    // crashes in a launch if a metric has had it patch that code.
    launch_keep_modules();
    TRY(job->steps->prepare(job->gathering));

    while (!job->shared->gpu_is_free)
        sleep_ns(MILLISECOND_NS);

    struct replay replay = {.gathering = job->gathering};
    for (const struct explanation *next = job->first; may_go_on_to(job, next); next++) {
        worker_progress("%s: %td of %td kernels", job->steps->progress,
                        next - job->gathering->explanations, arrlen(job->gathering->explanations));
        TRY(load_memory(&replay, next));
        if (!replay.engine)
            TRY(begin_measuring(job, &replay));
        TRY(measure_kernel(job, &replay, reply));
    }
    return STATUS_OK;
}

// The parent's side

struct replays_state {
    struct replays_job job;
    struct worker worker;
    bool has_worker; // start_worker() has given it kernels, so finish_worker() is due
    int status;      // of the last worker
};

// If the machine was at fault, as without permission, another worker would fail too.
static void start_worker(struct replays_state *state) {
    state->has_worker = state->status != STATUS_NO_GPU && !worker_interrupted() &&
                        state->job.first < end_of(state->job.gathering);
    if (!state->has_worker)
        return;

    state->job.shared->peaks_are_measured = false;
    state->worker = (struct worker){.job = measure_in_worker,
                                    .argument = &state->job,
                                    .show_progress = state->job.gathering->options->show_progress};
    state->status = worker_start(&state->worker);
}

// Gives the first kernel that the worker did not finish.
static struct explanation *keep_replies(const struct replays_job *job,
                                        const struct worker *worker) {
    struct explanation *next = job->first;
    struct reply_header header;
    for (size_t at = 0; at + sizeof header <= worker->reply_bytes; at += header.bytes, next++) {
        memcpy(&header, worker->reply + at, sizeof header);
        at += sizeof header;
        if (header.bytes > worker->reply_bytes - at)
            break;
        next->evidence.memory_bytes = header.memory_bytes;
        job->steps->keep(&next->evidence, worker->reply + at, header.bytes);
    }
    return next;
}

static void finish_worker(struct replays_state *state) {
    struct replays_job *job = &state->job;
    const struct gathering *gathering = job->gathering;
    if (!state->status)
        state->status = worker_wait(&state->worker);

    // Later kernels get the peaks too, since no other worker may follow.
    for (struct explanation *next = job->first; next < end_of(gathering); next++) {
        if (job->shared->peaks_are_measured || !next->has_measured_peaks)
            next->evidence.peaks = job->shared->peaks;
        next->has_measured_peaks |= job->shared->peaks_are_measured;
    }

    // A kernel that was not its worker's first may have failed for what came before, as for lack of
    // memory, so the next worker starts with it.
    const struct explanation *first = job->first;
    job->first = keep_replies(job, &state->worker);
    if (state->status && job->first == first)
        counter_source_note_failure(gathering, job->first++, state->status);
    // No other worker follows, so the rest go without for the same reason.
    if (state->status == STATUS_NO_GPU)
        while (job->first < end_of(gathering))
            counter_source_note_failure(gathering, job->first++, state->status);
    free(state->worker.reply);
}

void *replays_start(const struct gathering *gathering, const struct replay_steps *steps) {
    struct replays_state *state = xcalloc(1, sizeof *state);
    state->job = (struct replays_job){.gathering = gathering,
                                      .steps = steps,
                                      .first = gathering->explanations,
                                      .shared = worker_share(sizeof *state->job.shared)};
    start_worker(state);
    return state;
}

void replays_collect(const struct gathering *gathering, void *argument) {
    struct replays_state *state = argument;
    if (gathering->explanations->has_measured_peaks)
        state->job.shared->known_peaks = gathering->explanations->evidence.peaks;
    state->job.shared->gpu_is_free = true;
    while (state->has_worker) {
        finish_worker(state);
        start_worker(state);
    }

    worker_unshare(state->job.shared, sizeof *state->job.shared);
    free(state);
}
