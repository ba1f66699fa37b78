#include "subject/program/kernel_log.h"

#include "base/containers.h"
#include "base/digest.h"

#include <math.h>
#include <unistd.h>

enum { MAX_KEPT = 6, MAX_EXTRA_CAPTURES = 256, BINS_PER_DOUBLING = 4 };

// Beyond each kernel's first capture, the program is paused for this long, and this share of its
// run.
static const int64_t BASE_PAUSE_NS = 2 * SECOND_NS;
static const double PAUSE_SHARE = 0.05;
static const double NEGLIGIBLE_SHARE = 0.005;

// A launch that follows a pause finds the GPU idle, and takes a microsecond or two more.
static const double COLD_START_NS = 3000;

// How unlike two launches are: 0 if they have one shape and duration, up to 1 for another shape or
// four times the duration.
static double unlikeness(const struct capture *capture, uint64_t shape_key, double duration_ns) {
    if (capture->offer.shape_key != shape_key)
        return 1;
    if (!capture->duration_ns || !duration_ns)
        return 0.5;
    double ratio = ((double)capture->duration_ns + COLD_START_NS) / (duration_ns + COLD_START_NS);
    return fmin(fabs(log2(ratio)) / 2, 1);
}

static double unlikeness_to_bin(const struct capture *capture, const struct duration_bin *bin) {
    return unlikeness(capture, bin->shape_key, (double)bin->total_ns / (double)bin->launches);
}

// A class's threads so far stand in for its time, which is not known yet.
static double weight_of(const struct launch_offer *offer) {
    return (double)offer->class_launches * (double)offer->threads;
}

static bool has_class(const struct kernel_log *log, uint64_t class_key) {
    FOR_EACH (capture, log->captures)
        if ((*capture)->offer.class_key == class_key)
            return true;
    return false;
}

// The more a launch may tell, the more of the budget it may have. So an autotuner's many rejects
// cannot use up what the real work needs afterwards.
static bool is_worth_a_pause(const struct kernel_log *log, const struct launch_offer *offer,
                             const struct capture_budget *budget) {
    if (!offer->is_milestone)
        return false;
    if (!log->captures && !log->refusal)
        return !budget->wanted_launch || budget->spent_ns < BASE_PAUSE_NS;
    if (budget->extra_captures >= MAX_EXTRA_CAPTURES)
        return false;

    double allowed_ns = (double)BASE_PAUSE_NS + PAUSE_SHARE * (double)(now_ns() - budget->start_ns);
    double after_ns = (double)(budget->spent_ns + log->capture_ns);
    bool negligible = budget->busiest_only && log->total_ns &&
                      (double)log->total_ns < NEGLIGIBLE_SHARE * (double)budget->kernels_ns;
    if (has_class(log, offer->class_key))
        return !negligible && after_ns <= allowed_ns / 2;
    if (weight_of(offer) < 2 * log->captured_weight || !log->captures)
        return after_ns <= allowed_ns * 3 / 4;
    // Far more work than any that has been captured. This may overrun the budget, once.
    return (double)budget->spent_ns <= allowed_ns;
}

struct capture *kernel_log_offer(struct kernel_log *log, const struct launch_offer *offer,
                                 const struct capture_budget *budget) {
    log->offered_launches += (int64_t)offer->new_launches;
    hmputs(log->classes, ((struct class_count){.key = offer->class_key,
                                               .shape_key = offer->shape_key,
                                               .launches = offer->class_launches}));
    if (log->offered_launches != budget->wanted_launch && !is_worth_a_pause(log, offer, budget))
        return NULL;

    struct capture *capture = xmalloc(sizeof *capture);
    *capture = (struct capture){.offer = *offer, .number = log->offered_launches, .store_file = -1};
    arrput(log->captures, capture);
    return capture;
}

static void remove_capture(struct kernel_log *log, struct capture *capture) {
    for (size_t i = arrlenu(log->captures); i-- > 0;)
        if (log->captures[i] == capture)
            arrdel(log->captures, i);
    if (!arrlen(log->captures))
        arrfree(log->captures);

    if (capture->snapshot) {
        snapshot_clear(capture->snapshot);
        close(capture->store_file);
    }
    free(capture->snapshot);
    free(capture);
}

// Launches that are far apart in the run are likely to have other data.
static double distance(const struct capture *a, const struct capture *b) {
    double apart = fabs(log2((double)a->number / (double)b->number)) / 16;
    return unlikeness(a, b->offer.shape_key, (double)b->duration_ns) + apart +
           (a->offer.class_key != b->offer.class_key) / 4.0;
}

// The launch whose threads the fewest blocks divide, which is where a missing test of the index
// shows. Of several, it is the first.
static const struct capture *least_divisible(const struct kernel_log *log) {
    const struct capture *least = *log->captures;
    FOR_EACH (capture, log->captures)
        if (ffsll((long long)(*capture)->offer.threads) < ffsll((long long)least->offer.threads))
            least = *capture;
    return least;
}

// The one that is most like another, but never that one, the newest or the chosen one.
static struct capture *least_useful(const struct kernel_log *log, int64_t wanted_launch) {
    const struct capture *chosen = kernel_log_choose(log, wanted_launch);
    struct capture *least = NULL;
    double smallest = INFINITY;
    FOR_EACH (capture, log->captures) {
        if (*capture == chosen || *capture == least_divisible(log) ||
            *capture == arrlast(log->captures) || !(*capture)->snapshot)
            continue;
        FOR_EACH (other, log->captures) {
            if (other != capture && distance(*capture, *other) < smallest) {
                smallest = distance(*capture, *other);
                least = *capture;
            }
        }
    }
    return least;
}

void kernel_log_settle(struct kernel_log *log, struct capture *capture, const char *refusal,
                       int64_t pause_ns, struct capture_budget *budget) {
    bool is_first = arrlen(log->captures) == 1 && !log->refusal;
    bool is_needed = budget->wanted_launch ? capture->number == budget->wanted_launch : is_first;
    log->capture_ns = pause_ns;
    if (!is_needed)
        budget->spent_ns += pause_ns;

    if (refusal) {
        if (is_needed || !log->refusal) {
            free(log->refusal);
            log->refusal = xstrdup(refusal);
        }
        remove_capture(log, capture);
        return;
    }

    log->captured_weight = fmax(log->captured_weight, weight_of(&capture->offer));
    struct capture *surplus =
        arrlen(log->captures) > MAX_KEPT ? least_useful(log, budget->wanted_launch) : NULL;
    if (surplus)
        remove_capture(log, surplus);
    else if (!is_needed)
        budget->extra_captures++;
}

void kernel_log_time(struct kernel_log *log, const struct launch_time *time) {
    log->timed_launches++;
    if (time->duration_ns <= 0)
        return;

    // A graph's launches all have one id, so the first of them that fits stands for the rest.
    FOR_EACH (capture, log->captures)
        if ((*capture)->offer.id == time->id && (*capture)->offer.shape_key == time->shape_key &&
            !(*capture)->duration_ns)
            (*capture)->duration_ns = time->duration_ns;

    uint64_t step = (uint64_t)(BINS_PER_DOUBLING * log2((double)time->duration_ns));
    uint64_t key = digest_number(time->shape_key, step);
    if (hmgeti(log->bins, key) < 0)
        hmputs(log->bins, ((struct duration_bin){.key = key, .shape_key = time->shape_key}));
    struct duration_bin *bin = hmgetp(log->bins, key);
    bin->launches++;
    log->total_ns += time->duration_ns;
    bin->total_ns += time->duration_ns;
}

int64_t kernel_log_launches(const struct kernel_log *log) {
    return MAX(log->offered_launches, log->timed_launches);
}

static bool was_offered(const struct kernel_log *log, uint64_t shape_key) {
    for (ptrdiff_t i = 0; i < hmlen(log->classes); i++)
        if (log->classes[i].shape_key == shape_key)
            return true;
    return false;
}

bool kernel_log_has_unseen_shape(const struct kernel_log *log) {
    for (ptrdiff_t i = 0; i < hmlen(log->bins) && hmlen(log->classes) < MAX_CLASSES; i++)
        if (!was_offered(log, log->bins[i].shape_key))
            return true;
    return false;
}

// The mean unlikeness of the kernel's launches, each weighted by its time. Without times, the
// class with the most threads is the best guess.
static double misfit(const struct kernel_log *log, const struct capture *capture) {
    double sum = 0, total_ns = (double)log->total_ns;
    for (ptrdiff_t i = 0; i < hmlen(log->bins); i++)
        sum += unlikeness_to_bin(capture, &log->bins[i]) * (double)log->bins[i].total_ns;
    return total_ns ? sum / total_ns : 1 - weight_of(&capture->offer) / log->captured_weight;
}

static uint64_t class_launches(const struct kernel_log *log, const struct capture *capture) {
    struct class_count *classes = log->classes;
    return hmgets(classes, capture->offer.class_key).launches;
}

// Launches with other arguments may take as long, even if one of them has nothing to do. So among
// those that fit about as well, the commonest class wins, and then the earliest, so that each run
// chooses the same.
struct capture *kernel_log_choose(const struct kernel_log *log, int64_t wanted_launch) {
    const double tie = 0.03;
    double best = INFINITY;
    FOR_EACH (capture, log->captures)
        if ((*capture)->snapshot)
            best = fmin(best, misfit(log, *capture));

    struct capture *chosen = NULL;
    FOR_EACH (capture, log->captures) {
        bool fits = wanted_launch ? (*capture)->number == wanted_launch
                                  : misfit(log, *capture) <= best + tie;
        if ((*capture)->snapshot && fits &&
            (!chosen || class_launches(log, *capture) > class_launches(log, chosen)))
            chosen = *capture;
    }
    return chosen;
}

double kernel_log_share(const struct kernel_log *log, const struct capture *capture) {
    const double alike = 0.3; // within a factor of 1.5
    double alike_ns = 0;
    for (ptrdiff_t i = 0; i < hmlen(log->bins); i++)
        if (unlikeness_to_bin(capture, &log->bins[i]) <= alike)
            alike_ns += (double)log->bins[i].total_ns;
    return capture->duration_ns ? alike_ns / (double)log->total_ns : NAN;
}

void kernel_log_clear(struct kernel_log *log) {
    while (log->captures)
        remove_capture(log, log->captures[0]);
    hmfree(log->bins);
    hmfree(log->classes);
    free(log->refusal);
    free(log->name);
}
