// Samples of where each kernel's warps wait, and for what.
#include "base/containers.h"
#include "counters/profiler.h"
#include "counters/sampling.h"
#include "explain/replays.h"

#include <math.h>

// A share of the time that rests on 10,000 samples is right to within a percent. Many more only
// take long to decode.
static const double WANTED_SAMPLES = 1e4, MAX_SAMPLES_AN_SM = 1e4;
enum { MIN_PERIOD_EXPONENT = 9, MAX_LAUNCHES = 16 };
// Putting memory back between launches is sampled too.
static const double MAX_RESTORED_BYTES = 2e9;
// Of any GPU, near enough.
static const double CYCLES_A_NS = 2;

// In a worker.
static struct pc_sampler *sampler;
static unsigned period_exponent;

// One period serves all kernels, so it is set by the longest.
static int prepare(const struct gathering *gathering) {
    period_exponent = MIN_PERIOD_EXPONENT;
    FOR_EACH (explanation, gathering->explanations)
        while (CYCLES_A_NS * explanation->evidence.median_ns >
               ldexp(MAX_SAMPLES_AN_SM, (int)period_exponent))
            period_exponent++;
    return counters_load();
}

static int take_gpu(const struct gathering *gathering) {
    (void)gathering;
    return sampling_open(period_exponent, &sampler);
}

static int measure(struct replay *replay, FILE *reply) {
    const struct evidence *evidence = &replay->explanation->evidence;
    double sms = fmin(replay->peaks.sms, (double)volume(evidence->shape.grid));
    double samples = ldexp(CYCLES_A_NS * evidence->median_ns * sms, -(int)period_exponent);
    double most = fmin(ceil(MAX_RESTORED_BYTES / replay->memory_bytes), MAX_LAUNCHES);
    int launches = (int)fmin(ceil(WANTED_SAMPLES / samples), most);

    TRY(replay_restore(replay));
    TRY(sampling_begin(sampler));
    for (int i = 0; i < launches; i++) {
        if (i)
            TRY(replay_restore(replay));
        TRY(replay_launch(replay));
    }
    return sampling_end(sampler, reply);
}

static void keep(struct evidence *evidence, const char *reply, size_t bytes) {
    evidence_add_records(evidence, reply, bytes);
    evidence->sampled = true;
}

static void *start(const struct gathering *gathering) {
    static const struct replay_steps steps = {.progress = "sampling stalls",
                                              .prepare = prepare,
                                              .take_gpu = take_gpu,
                                              .measure = measure,
                                              .keep = keep};
    return replays_start(gathering, &steps);
}

const struct counter_source stalls_counter_source = {.start = start, .collect = replays_collect};
