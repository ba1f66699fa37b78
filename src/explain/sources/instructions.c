// Exact counts of memory traffic for each instruction. CUPTI counts only one launch in a process,
// so each kernel gets a worker of its own. The counts do not depend on timing, so several run at
// once.
#include "base/containers.h"
#include "counters/sass.h"
#include "explain/counter_source.h"
#include "worker/worker.h"

enum { WORKERS_AT_ONCE = 8 };

struct instructions_job {
    const struct gathering *gathering;
    const struct explanation *explanation;
};

static int count_in_worker(void *argument, FILE *reply) {
    const struct instructions_job *job = argument;
    struct stage stage = {0};
    struct launch launch = {0};
    TRY(subject_stage(job->gathering->subject, job->explanation->entry, &stage, &launch));
    TRY(launch_ready(&launch, &stage));
    TRY_CU(cuCtxSynchronize);

    TRY(sass_begin());
    TRY(counter_source_launch(job->gathering, job->explanation, &launch));
    return sass_end(reply);
}

// Counts `count` kernels at once. A failure beside others may be for lack of memory, so that kernel
// gets another try alone.
static void count_batch(const struct gathering *gathering, struct explanation *batch,
                        size_t count) {
    struct instructions_job jobs[WORKERS_AT_ONCE];
    struct worker workers[WORKERS_AT_ONCE];
    int statuses[WORKERS_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct instructions_job){.gathering = gathering, .explanation = &batch[i]};
        workers[i] = (struct worker){.job = count_in_worker, .argument = &jobs[i]};
        statuses[i] = worker_start(&workers[i]);
    }

    for (size_t i = 0; i < count; i++) {
        if (!statuses[i])
            statuses[i] = worker_wait(&workers[i]);
        if (!statuses[i]) {
            evidence_add_records(&batch[i].evidence, workers[i].reply, workers[i].reply_bytes);
            batch[i].evidence.known_counts |= SASS_COUNTS;
        }
        free(workers[i].reply);
        if (statuses[i] && (count == 1 || statuses[i] == STATUS_NO_GPU))
            counter_source_note_failure(gathering, &batch[i], statuses[i]);
    }

    for (size_t i = 0; count > 1 && i < count; i++)
        if (statuses[i] && statuses[i] != STATUS_NO_GPU && !worker_interrupted())
            count_batch(gathering, &batch[i], 1);
}

static void collect(const struct gathering *gathering, void *state) {
    (void)state;
    size_t count = arrlenu(gathering->explanations);
    size_t at_once = gathering->one_worker_at_a_time ? 1 : WORKERS_AT_ONCE;
    for (size_t done = 0; done < count && !worker_interrupted(); done += at_once) {
        gathering->options->show_progress("counting by instruction: %zu of %zu kernels", done,
                                          count);
        count_batch(gathering, gathering->explanations + done, MIN(count - done, at_once));
    }
}

const struct counter_source instructions_counter_source = {.collect = collect};
