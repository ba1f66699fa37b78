#include "measure/timed_case.h"

#include "base/util.h"

#include <math.h>

enum { EXPIRIES_TO_GIVE_UP = 2 };

// A launch this long dwarfs the loading of a whole L2 cache, so it is hot without priming.
static const double PRIMING_LIMIT_NS = 10e6;
// The gate waits for twice the time that the host last took to queue the work, and this much more.
static const int64_t GATE_SLACK_NS = 20 * MILLISECOND_NS;
// A display's watchdog ends a kernel after two seconds or more.
static const int64_t MAX_GATE_NS = SECOND_NS;

// Relays hold up only the stream that they are on.
static bool can_relay(const struct timing_setup *setup) {
    return !setup->all_streams && relay_can_reach(setup->options->stream);
}

struct sample_plan timed_case_plan(const struct timing_setup *setup, const struct timed_case *timed,
                                   size_t taken) {
    const struct timer *timer = &setup->sampler->timer;
    struct sample_plan plan = {.stream = setup->options->stream,
                               .flush = setup->options->cache == CACHE_COLD,
                               .gate_ns = GATE_SLACK_NS,
                               .limit_ns = setup->options->limit_ns,
                               .pad_ns = setup->padded ? timer_pad_ns(timer, taken) : 0,
                               .shifted = !setup->padded && taken % 2 == 1,
                               .all_streams = setup->all_streams};
    if (!timed)
        return plan;

    plan.gate_ns = MIN(plan.gate_ns + 2 * timed->host_ns, MAX_GATE_NS);
    if (timed->gating == GATING_NONE)
        plan.gate_ns = 0;
    else if (timed->gating == GATING_RELAYS)
        plan.relay = RELAY_GATES;
    else if (timed->expiries && can_relay(setup))
        plan.relay = RELAY_TEST_QUEUE;
    return plan;
}

static int launch_reference(CUstream stream, void *sampler) {
    return sampler_spin(sampler, stream, REFERENCE_SPIN_NS);
}

int timed_case_sample_empty(const struct timing_setup *setup, size_t taken,
                            struct sample_result *result) {
    struct timing_case empty = {.launch = launch_reference, .argument = setup->sampler};
    struct sample_plan plan = timed_case_plan(setup, NULL, taken);
    TRY(sampler_take(setup->sampler, &empty, &plan, result));
    result->ns -= REFERENCE_SPIN_NS;
    return STATUS_OK;
}

bool timed_case_is_spent(const struct timing_setup *setup, const struct timed_case *timed) {
    return setup->options->calls && timed->calls >= setup->options->calls;
}

int timed_case_launch(struct timing_setup *setup, struct timed_case *timed,
                      const struct sample_plan *plan, struct sample_result *result) {
    timed->calls++;
    setup->in_cache = timed;
    if (!sampler_take(setup->sampler, timed->work, plan, result))
        return STATUS_OK;

    timed->outcome = timed->timing->outcome = result->failure;
    snprintf(timed->timing->reason, sizeof timed->timing->reason, "%s", failure_message());
    return result->failure == TIMING_REFUSED ? STATUS_OK : STATUS_SUBJECT;
}

// Priming is an untimed launch before a sample. A case's first launch needs it, since that may load
// a module, which a gate would block. So does a hot sample whose data another case has displaced.
// With a fixed number of calls, nothing that was measured may decide.
static bool needs_priming(const struct timing_setup *setup, const struct timed_case *timed) {
    const struct timing_options *options = setup->options;
    if (!timed->host_ns)
        return true;
    if (options->cache != CACHE_HOT || setup->in_cache == timed)
        return false;
    return options->calls ? timed->calls + 1 < options->calls : timed->last_ns < PRIMING_LIMIT_NS;
}

int timed_case_prime(struct timing_setup *setup, struct timed_case *timed) {
    if (!needs_priming(setup, timed))
        return STATUS_OK;

    struct sample_plan plain = {.stream = setup->options->stream,
                                .limit_ns = setup->options->limit_ns,
                                .all_streams = setup->all_streams};
    struct sample_result result;
    TRY(timed_case_launch(setup, timed, &plain, &result));
    timed->host_ns = MIN(result.host_ns, 100 * MILLISECOND_NS) + 1;
    return STATUS_OK;
}

// The gate gave up waiting, so the sample is void. Once may be a pause of the host. Twice in a row
// means that the work overfills its queue, or waits for the GPU: it starts over in another way.
static int handle_expiry(const struct timing_setup *setup, struct timed_case *timed,
                         const struct sample_result *result) {
    if (++timed->expiries < EXPIRIES_TO_GIVE_UP)
        return STATUS_OK;

    timed->gating = result->queue_was_full ? GATING_RELAYS : GATING_NONE;
    timed->expiries = 0;
    timed->labelled = 0;
    series_clear(&timed->series);
    if (timed->gating == GATING_NONE)
        return STATUS_OK;
    return sampler_prepare_relays(setup->sampler, setup->options->stream);
}

int timed_case_sample(struct timing_setup *setup, struct timed_case *timed) {
    TRY(timed_case_prime(setup, timed));
    if (timed->outcome)
        return STATUS_OK;

    struct sample_plan plan = timed_case_plan(setup, timed, timed->series.count);
    struct sample_result result;
    int64_t begin_ns = now_ns();
    TRY(timed_case_launch(setup, timed, &plan, &result));
    timed->last_ns = result.ns;
    if (timed->outcome)
        return STATUS_OK;
    if (result.gate_expired)
        return handle_expiry(setup, timed, &result);

    struct series *series = &timed->series;
    timed->expiries = 0;
    timed->host_ns = result.host_ns + 1; // never 0
    series->spent_ns += now_ns() - begin_ns;
    TRY(series_add(series, result.ns));
    series->samples[series->count - 1].host_ns = (double)result.host_ns;
    return STATUS_OK;
}
