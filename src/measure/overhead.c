#include "measure/overhead.h"

#include "base/util.h"

#include <math.h>

enum { MIN_SAMPLES = 12, MAX_SAMPLES = 96, MIN_NEW_SAMPLES = 4 };
// While there are samples from earlier measurements, only one round in this many adds another.
enum { SPARSE_ROUNDS = 8 };

// An empty kernel's sample takes this long only if it had to wait out another process's turn.
static const int64_t DELAYED_NS = MILLISECOND_NS;
// Samples are taken over within this time, and if the clock has moved by no more than this share.
static const int64_t KEEP_NS = SECOND_NS;
static const double SAME_CLOCK_SHARE = 0.03;

static size_t max_samples(const struct series_goal *goal) {
    return MAX_SAMPLES + 2 * goal->step_samples;
}

static size_t new_samples(const struct overhead *overhead) {
    return overhead->empty.count - overhead->taken_over;
}

// Keeps the least of all readings at one clock. Other streams' activity can add a step to each.
int overhead_time_empty(struct overhead *overhead, const struct timing_setup *setup) {
    double clock_khz = setup->sampler->gate.signals->clock_khz;
    if (fabs(overhead->clock_khz / clock_khz - 1) > SAME_CLOCK_SHARE) {
        overhead_clear(overhead);
        overhead->clock_khz = clock_khz;
        overhead->own_ns = INFINITY;
    }
    if (now_ns() < overhead->good_until_ns)
        return STATUS_OK;

    double ns;
    TRY(sampler_time_empty(setup->sampler, setup->options->stream, &ns));
    overhead->own_ns = fmin(overhead->own_ns, ns);
    return STATUS_OK;
}

void overhead_begin(struct overhead *overhead, const struct timing_setup *setup,
                    const struct series_goal *goal) {
    const struct timing_options *options = setup->options;
    bool alike = options->cache == CACHE_COLD && overhead->cache == CACHE_COLD &&
                 overhead->stream == options->stream &&
                 overhead->all_streams == setup->all_streams && overhead->padded == setup->padded;
    bool suits = alike && now_ns() < overhead->good_until_ns;
    // An even count holds as many shifted samples as others.
    series_keep_last(&overhead->empty, suits ? 2 * (max_samples(goal) / 3) : 0);
    if (!suits)
        series_keep_last(&overhead->aside, 0);
    overhead->empty.step_ns = setup->sampler->timer.step_ns;
    overhead->taken_over = overhead->empty.count;
    overhead->delayed = 0;

    overhead->cache = options->cache;
    overhead->stream = options->stream;
    overhead->all_streams = setup->all_streams;
    overhead->padded = setup->padded;
    overhead->good_until_ns = 0;
}

// The overhead may have changed. On an H100 it takes one of two values, by how many launches came
// before. So samples that no longer fit are set aside, and those set aside before are tried.
static int replace_outdated(struct overhead *overhead) {
    struct series *empty = &overhead->empty, *aside = &overhead->aside;
    size_t first_new = overhead->taken_over;
    if (!first_new || new_samples(overhead) < MIN_NEW_SAMPLES)
        return STATUS_OK;
    struct estimate now = series_estimate_range(empty, first_new, empty->count);
    if (!estimates_apart(series_estimate_range(empty, 0, first_new), now))
        return STATUS_OK;

    if (aside->count && estimates_apart(series_estimate(aside), now))
        series_keep_last(aside, 0);
    struct series outdated = *empty;
    *empty = *aside;
    *aside = outdated;
    aside->count = first_new;

    empty->step_ns = outdated.step_ns;
    empty->spent_ns = outdated.spent_ns;
    overhead->taken_over = empty->count;
    for (size_t i = first_new; i < outdated.count; i++)
        TRY(series_add(empty, outdated.samples[i].ns));
    return STATUS_OK;
}

static int take_sample(struct overhead *overhead, const struct timing_setup *setup) {
    struct sample_result result;
    int64_t begin_ns = now_ns();
    TRY(timed_case_sample_empty(setup, overhead->taken++, &result));
    int64_t wall_ns = now_ns() - begin_ns;

    overhead->empty.spent_ns += wall_ns;
    if (wall_ns > DELAYED_NS)
        overhead->delayed++;
    TRY(series_add(&overhead->empty, result.ns));
    return replace_outdated(overhead);
}

int overhead_sample(struct overhead *overhead, const struct timing_setup *setup,
                    const struct series_goal *goal, size_t round) {
    size_t count = overhead->empty.count;
    bool due = count <= round || round < MIN_NEW_SAMPLES || round % SPARSE_ROUNDS == 0;
    if (!due || count >= max_samples(goal))
        return STATUS_OK;
    return take_sample(overhead, setup);
}

// The count must be even, so that as many samples are shifted as not.
static bool is_known(struct series *empty, const struct series_goal *goal, double tolerance_ns) {
    if (empty->count < MIN_SAMPLES || empty->count % 2 || series_lacks_step_samples(empty, goal))
        return false;

    struct estimate estimate = series_estimate(empty);
    return empty->count >= max_samples(goal) || empty->spent_ns >= goal->budget_ns ||
           estimate.high - estimate.low <= 2 * tolerance_ns;
}

int overhead_finish(struct overhead *overhead, const struct timing_setup *setup,
                    const struct series_goal *goal, double tolerance_ns,
                    struct estimate *estimate) {
    while (new_samples(overhead) < MIN_NEW_SAMPLES ||
           !is_known(&overhead->empty, goal, tolerance_ns))
        TRY(take_sample(overhead, setup));

    struct sampler *sampler = setup->sampler;
    struct estimate found = estimate_minus(series_estimate(&overhead->empty), overhead->own_ns);

    // The chain's own time is rounded to a step, and holds one overhead.
    double chain_error_ns = (sampler->timer.step_ns + found.median) / EMPTY_CHAIN_LENGTH;
    double error_ns = hypot(chain_error_ns, setup->padded ? 0 : timer_error_ns(&sampler->timer));
    *estimate =
        (struct estimate){.median = found.median,
                          .low = found.median - hypot(found.median - found.low, error_ns),
                          .high = found.median + hypot(found.high - found.median, error_ns)};

    if (!overhead->delayed)
        overhead->good_until_ns = now_ns() + KEEP_NS;
    return STATUS_OK;
}

bool overhead_saw_contention(const struct overhead *overhead) {
    return overhead->delayed > new_samples(overhead) / 2;
}

void overhead_clear(struct overhead *overhead) {
    series_clear(&overhead->empty);
    series_clear(&overhead->aside);
    *overhead = (struct overhead){0};
}
