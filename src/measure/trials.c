#include "measure/trials.h"

#include <math.h>

// What the case and the empty kernel have taken, with one way of sampling. Work that blocks the
// host has an infinite time.
struct trial {
    double min_work_ns, min_empty_ns, max_empty_ns;
};

static const struct trial UNTRIED = {INFINITY, INFINITY, -INFINITY};

static double net_ns(const struct trial *trial) {
    return trial->min_work_ns - trial->min_empty_ns;
}

static int try_empty(const struct timing_setup *setup, struct trial *trial) {
    struct sample_result empty;
    TRY(timed_case_sample_empty(setup, 0, &empty));
    trial->min_empty_ns = fmin(trial->min_empty_ns, empty.ns);
    trial->max_empty_ns = fmax(trial->max_empty_ns, empty.ns);
    return STATUS_OK;
}

static int try_both(struct timing_setup *setup, struct timed_case *timed, struct trial *trial) {
    struct sample_plan plan = timed_case_plan(setup, timed, 0);
    struct sample_result work;
    if (timed->outcome)
        return STATUS_OK;

    TRY(timed_case_launch(setup, timed, &plan, &work));
    if (!work.gate_expired)
        trial->min_work_ns = fmin(trial->min_work_ns, work.ns);
    return try_empty(setup, trial);
}

// Waiting for all streams makes samples slower to take and less exact, so it is kept for work that
// needs it. A false alarm costs no more than that, and further looks rule out most.
static int try_streams(struct timing_setup *setup, struct timed_case *timed, struct trial *one) {
    int looks = setup->options->calls ? 2 : 5;
    const double slack_ns = 400, slack_share = 0.005;
    struct trial all = UNTRIED;
    bool needed_before = setup->all_streams, needed = true;

    setup->all_streams = true;
    TRY(timed_case_prime(setup, timed));
    for (int look = 0; look < looks && (needed || setup->options->calls); look++) {
        setup->all_streams = true;
        TRY(try_both(setup, timed, &all));
        setup->all_streams = false;
        TRY(try_both(setup, timed, one));

        needed = net_ns(&all) >
                 (1 + slack_share) * net_ns(one) + slack_ns + setup->sampler->timer.step_ns;
        if (isinf(one->min_work_ns))
            timed->expiries = 1;
    }

    setup->all_streams = needed_before || (needed && !timed->outcome);
    return STATUS_OK;
}

// A pad must add as much to the work as to the empty kernel, and always the same. On an H100 it
// adds a microsecond more to JAX's work, and may after a copy or a graph. With a cold cache it also
// does so at two of every four launches, which upsets samples unless the work is a single kernel.
static int try_pads(struct timing_setup *setup, struct timed_case *timed, struct trial *plain,
                    bool *suit) {
    // Beside work of this many steps, the rounding does not matter.
    const double long_steps = 250, slack_steps = 2.5;
    double step_ns = setup->sampler->timer.step_ns;
    TRY(timed_case_prime(setup, timed));
    if (!timed->expiries)
        TRY(try_both(setup, timed, plain));
    *suit = net_ns(plain) < long_steps * step_ns;
    if (!*suit)
        return STATUS_OK;

    struct trial padded = UNTRIED;
    setup->padded = true;
    TRY(try_empty(setup, &padded));
    TRY(try_both(setup, timed, &padded));
    TRY(try_both(setup, timed, &padded));
    setup->padded = false;

    *suit = padded.max_empty_ns - padded.min_empty_ns < slack_steps * step_ns &&
            fabs(net_ns(&padded) - net_ns(plain)) < slack_steps * step_ns;
    return STATUS_OK;
}

int trials_choose(struct timing_setup *setup, struct timed_case *cases, size_t count) {
    const struct timing_options *options = setup->options;
    const struct timer *timer = &setup->sampler->timer;
    bool tries_streams = options->any_stream && sampler_can_join_streams(setup->sampler);
    // A coarse timer needs its pads, and could not show their faults. A fine one does well enough
    // without, where trying them would take too many calls.
    bool tries_pads = timer_is_fine(timer);
    bool pads_suit = !timer->pads_fail && !(tries_pads && (options->coarse || options->calls));

    for (struct timed_case *timed = cases; timed < cases + count; timed++) {
        struct trial plain = UNTRIED;
        if (tries_streams)
            TRY(try_streams(setup, timed, &plain));
        // A pad that follows a wait for other streams cannot overlap the work.
        if (setup->all_streams)
            pads_suit = false;
        if (tries_pads && pads_suit)
            TRY(try_pads(setup, timed, &plain, &pads_suit));
    }
    setup->padded = pads_suit;
    return STATUS_OK;
}
