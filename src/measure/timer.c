#include "measure/timer.h"

#include "base/util.h"
#include "gpu/architecture.h"
#include "gpu/attributes.h"
#include "measure/sampler.h"
#include "measure/statistics.h"

#include <math.h>
#include <pthread.h>

enum { RAMP_SAMPLES = 40, PAD_TESTS = 32 };

// The ramp covers two steps of the coarsest timer that is allowed for.
static const double RAMP_NS = 8192;
// Its samples take a millisecond in all, unless each has to wait for another process's turn.
static const int64_t GIVE_UP_NS = 20 * MILLISECOND_NS;

static struct timer measured[MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct timer timer_of(CUdevice device) {
    pthread_mutex_lock(&lock);
    struct timer timer = measured[device % MAX_DEVICES];
    pthread_mutex_unlock(&lock);

    int major = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    if (!timer.measured)
        timer.step_ns = architecture_nearest(10 * major)->event_step_ns;
    return timer;
}

// One even draw would have to span exactly whole steps, and the step is known only roughly. The sum
// of two leaves less than a hundredth of a step, whatever they span. The draws come from the R2
// sequence, which fills a square more evenly than random points do.
double timer_pad_ns(const struct timer *timer, size_t taken) {
    const double steps_each = 2, plastic = 1.324717957244746;
    double count = (double)taken + 0.5;
    return steps_each * timer->step_ns *
           (fmod(count / plastic, 1) + fmod(count / (plastic * plastic), 1));
}

bool timer_is_fine(const struct timer *timer) {
    const double fine_step_ns = 512;
    return timer->step_ns < fine_step_ns;
}

// What a shift achieves has been measured only on a fine timer.
double timer_error_ns(const struct timer *timer) {
    return timer_is_fine(timer) ? timer->step_ns / 2 : timer->step_ns;
}

struct spins {
    struct sampler *sampler;
    struct sample_plan plan;
    double ns;
    int64_t end_ns;
};

static int launch_spin(CUstream stream, void *argument) {
    const struct spins *spins = argument;
    return sampler_spin(spins->sampler, stream, spins->ns);
}

static bool is_late(const struct spins *spins) {
    return now_ns() > spins->end_ns;
}

// How much longer than a spin of that length its sample is.
static int sample_excess(struct spins *spins, double ns, double *excess_ns) {
    struct timing_case spin = {.launch = launch_spin, .argument = spins};
    struct sample_result result;
    spins->ns = ns;
    TRY(sampler_take(spins->sampler, &spin, &spins->plan, &result));
    *excess_ns = result.ns - ns;
    return STATUS_OK;
}

// With a perfect timer, spins of all lengths would have the same excess. Rounding spreads it evenly
// over one step, which shows in the distance between two quantiles.
static int measure_step(struct spins *spins, double *step_ns) {
    const double golden = 0.6180339887, tail = 0.1;
    double excess_ns[RAMP_SAMPLES];
    for (int i = 0; i < RAMP_SAMPLES; i++) {
        if (is_late(spins))
            return STATUS_OK;
        // Evenly spaced lengths could all meet the steps at one point.
        double share = fmod(i * golden + erand48(spins->sampler->random) / RAMP_SAMPLES, 1);
        TRY(sample_excess(spins, share * RAMP_NS, &excess_ns[i]));
    }

    statistics_sort(excess_ns, RAMP_SAMPLES);
    double spread_ns = statistics_quantile(excess_ns, RAMP_SAMPLES, 1 - tail) -
                       statistics_quantile(excess_ns, RAMP_SAMPLES, tail);
    *step_ns = fmax(spread_ns / (1 - 2 * tail), 1);
    return STATUS_OK;
}

// A coarse timer has much to lose, so its pads get the benefit of the doubt.
static bool differ(double *differences_ns, const struct timer *timer) {
    struct estimate found = estimate_stepped_median(differences_ns, PAD_TESTS, timer->step_ns);
    bool beyond_chance = found.low > 0 || found.high < 0;
    return fabs(found.median) > timer->step_ns / 3 && (beyond_chance || timer_is_fine(timer));
}

// If pads work, spins of all lengths have the same excess. If not, two that are half a step apart
// read alike or a whole step apart, or a very short one reads too long.
static int test_pads(struct spins *spins, struct timer *timer) {
    double longer_ns[PAD_TESTS], shortest_ns[PAD_TESTS];
    for (int i = 0; i < PAD_TESTS; i++) {
        double reference_ns;
        if (is_late(spins))
            return STATUS_OK;
        spins->plan.pad_ns = timer_pad_ns(timer, i);
        TRY(sample_excess(spins, REFERENCE_SPIN_NS, &reference_ns));
        TRY(sample_excess(spins, REFERENCE_SPIN_NS + timer->step_ns / 2, &longer_ns[i]));
        TRY(sample_excess(spins, 0, &shortest_ns[i]));
        longer_ns[i] -= reference_ns;
        shortest_ns[i] -= reference_ns;
    }

    timer->pads_fail = differ(longer_ns, timer) || differ(shortest_ns, timer);
    timer->measured = true;
    return STATUS_OK;
}

int timer_measure(struct sampler *sampler, CUstream stream) {
    struct timer *timer = &sampler->timer;
    if (timer->measured || timer->gave_up)
        return STATUS_OK;

    // The first launch loads the kernel, which a gate would block.
    struct spins spins = {.sampler = sampler, .plan = {.stream = stream, .pad_ns = 1}};
    double unused_ns;
    TRY(sample_excess(&spins, 0, &unused_ns));

    spins.plan = (struct sample_plan){.stream = stream, .gate_ns = GIVE_UP_NS};
    spins.end_ns = now_ns() + GIVE_UP_NS;
    TRY(measure_step(&spins, &timer->step_ns));
    TRY(test_pads(&spins, timer));
    timer->gave_up = !timer->measured;

    pthread_mutex_lock(&lock);
    if (timer->measured)
        measured[sampler->device % MAX_DEVICES] = *timer;
    pthread_mutex_unlock(&lock);
    return STATUS_OK;
}
