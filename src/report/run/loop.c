// The iterations of a real loop are not quite equal: some also log, and a library may choose
// another kernel for another batch. So this does not look for an exact period. It looks for an
// anchor: a pair of neighbouring launches that comes once in each iteration.
//
// 1. Each pair cuts the sequence into pieces, at the places where it comes. A piece is "regular" if
//    it has about the median length. The pair's candidate loop is the stretch in which regular
//    pieces outweigh the others, and its share is their part of all launches and all GPU time.
// 2. Loops nest, as a model's layers do in a step, and steps in an epoch. Of the candidates with
//    nearly the best score, the outermost is taken, since layers are no steps.
// 3. But a loop inside that one is the step after all if it meets the host in every iteration.
//    Steps load a batch or read a result, and layers do neither.
// 4. An anchor lies anywhere in its iteration. The cuts are shifted so that the last iteration ends
//    where the repetition does. The end is the better guide, since a first iteration often differs.
//
// Each launch starts one pair, so all candidates together take linear time.
#include "report/run/loop.h"

#include "base/containers.h"
#include "report/totals.h"

#include <math.h>

// Pairs are told apart by a hash. Two that collide make a poor anchor, which does no harm.
enum { PAIR_BITS = 16, PAIR_COUNT = 1 << PAIR_BITS };
enum { MIN_ITERATIONS = 3, MANY_PIECES = 8 };

struct sequence {
    const struct launch *launches;
    uint32_t count;
    bool has_kernel;
    // Running sums, with one element more than there are launches. The shares add up to 1.
    double *share_before;
    uint32_t *meetings_before, *changes_before, *loads_before;
};

struct candidate {
    const uint32_t *cuts; // one more than there are pieces
    uint32_t pieces;
    uint32_t length; // of a regular piece
    double share;
    double regularity; // the regular pieces' part of its stretch
    double evenness;   // and of its pieces
    bool meets_host;   // in nearly every piece
    bool loads_code;   // in most
    bool trains;       // most change their thread
};

static void sum_up(struct sequence *sequence) {
    double total_ns = 0;
    for (uint32_t i = 0; i < sequence->count; i++)
        total_ns += sequence->launches[i].gpu_ns + 1;

    sequence->share_before[0] = 0;
    sequence->meetings_before[0] = sequence->changes_before[0] = sequence->loads_before[0] = 0;
    for (uint32_t i = 0; i < sequence->count; i++) {
        const struct launch *launch = &sequence->launches[i];
        double share = (1.0 / sequence->count + (launch->gpu_ns + 1) / total_ns) / 2;
        sequence->share_before[i + 1] = sequence->share_before[i] + share;
        sequence->meetings_before[i + 1] = sequence->meetings_before[i] + launch->meets_host;
        sequence->changes_before[i + 1] = sequence->changes_before[i] + launch->changes_thread;
        sequence->loads_before[i + 1] = sequence->loads_before[i] + launch->loads_code;
    }
}

// The share of the launches between two places, or 0 if they are the wrong way round.
static double share_between(const struct sequence *sequence, uint32_t from, uint32_t to) {
    return fmax(sequence->share_before[to] - sequence->share_before[from], 0);
}

// The pair that ends with this launch.
static uint32_t pair_at(const struct launch *launch) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t pair = (uint64_t)launch[-1].name << 32 | (uint64_t)launch->name << 1;
    pair = (pair | launch->meets_host) * golden_ratio;
    return (uint32_t)((pair ^ pair >> 32) * golden_ratio >> (64 - PAIR_BITS));
}

// A counting sort of the launches' places by their pair. Afterwards, those of pair N end at
// `ends[N]`, and start where the pair before ends.
static void sort_by_pair(const struct sequence *sequence, uint32_t *places, uint32_t *ends) {
    for (uint32_t i = 1; i < sequence->count; i++)
        ends[pair_at(&sequence->launches[i])]++;

    for (uint32_t pair = 0, total = 0; pair < PAIR_COUNT; pair++) {
        uint32_t count = ends[pair];
        ends[pair] = total;
        total += count;
    }

    for (uint32_t i = 1; i < sequence->count; i++)
        places[ends[pair_at(&sequence->launches[i])]++] = i;
}

// Of evenly spaced pieces, if there are very many.
static uint32_t median_length(const uint32_t *cuts, uint32_t pieces) {
    enum { MAX_SAMPLES = 1001 };
    int64_t lengths[MAX_SAMPLES];
    size_t count = MIN(pieces, MAX_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        size_t piece = i * pieces / count;
        lengths[i] = cuts[piece + 1] - cuts[piece];
    }
    return (uint32_t)totals_of(lengths, count).median;
}

// A few pieces can have similar lengths by chance, so they must agree more closely.
static uint32_t tolerance_for(uint32_t length, uint32_t pieces) {
    return pieces >= MANY_PIECES ? length / 4 : length / 50;
}

// The stretch is the run of pieces with the greatest sum, where a regular piece counts for its
// share and any other against it by half. A sum that has fallen to 0 starts anew (Kadane's method).
static struct candidate candidate_of(const struct sequence *sequence, const uint32_t *cuts,
                                     uint32_t pieces) {
    uint32_t length = median_length(cuts, pieces), tolerance = tolerance_for(length, pieces);
    struct candidate best = {0}, current = {0};
    double sum = 0, best_sum = 0;
    uint32_t regular = 0, meeting = 0, changing = 0, loading = 0;
    for (const uint32_t *cut = cuts; cut < cuts + pieces; cut++) {
        if (sum <= 0) {
            current = (struct candidate){.cuts = cut, .length = length};
            sum = regular = meeting = changing = loading = 0;
        }

        double share = share_between(sequence, cut[0], cut[1]);
        current.pieces++;
        if (llabs((int64_t)cut[1] - cut[0] - length) > tolerance) {
            sum -= share / 2;
            continue;
        }

        sum += share;
        current.share += share;
        regular++;
        meeting += sequence->meetings_before[cut[1]] > sequence->meetings_before[cut[0]];
        changing += sequence->changes_before[cut[1]] > sequence->changes_before[cut[0]];
        loading += sequence->loads_before[cut[1]] > sequence->loads_before[cut[0]];
        if (sum > best_sum && regular + 1 >= MIN_ITERATIONS) {
            best_sum = sum;
            best = current;
            best.regularity = current.share / share_between(sequence, current.cuts[0], cut[1]);
            best.evenness = (double)regular / current.pieces;
            best.meets_host = meeting >= 0.9 * regular;
            best.loads_code = 2 * loading > regular;
            best.trains = 2 * changing > regular;
            // One more iteration lies in two parts, before the first cut and after the last.
            best.share = fmin(1, current.share * (regular + 1) / regular);
        }
    }
    return best;
}

static bool has_kernel(const struct sequence *sequence, uint32_t from, uint32_t to) {
    while (from < to && !sequence->launches[from].is_kernel)
        from++;
    return from < to;
}

// A loop that is small and in the middle of other work, or that much other work interrupts, is a
// detail of that work, unless it acts like a step.
static bool is_main_loop(const struct sequence *sequence, const struct candidate *loop) {
    // A loop of copies alone loads a model, unless copying is all that the program does.
    if (!loop->pieces ||
        (sequence->has_kernel && !has_kernel(sequence, loop->cuts[0], loop->cuts[1])))
        return false;
    if (loop->meets_host)
        return loop->share >= 0.15;

    uint32_t end = MIN(loop->cuts[loop->pieces] + loop->length, sequence->count);
    bool comes_last = loop->pieces >= MANY_PIECES && sequence->share_before[end] > 0.95;
    return loop->regularity >= 0.8 && loop->share >= (comes_last ? 0.15 : 0.5);
}

static struct candidate *candidates_of(const struct sequence *sequence, const uint32_t *places,
                                       const uint32_t *ends) {
    struct candidate *candidates = NULL;
    for (uint32_t pair = 0, start = 0; pair < PAIR_COUNT; start = ends[pair++]) {
        if (ends[pair] - start < MIN_ITERATIONS)
            continue;
        struct candidate loop = candidate_of(sequence, places + start, ends[pair] - start - 1);
        if (is_main_loop(sequence, &loop))
            arrput(candidates, loop);
    }
    return candidates;
}

// Start-up has loops of its own, such as an autotuner's, which repeat one or two kernels very
// often. So a longer iteration counts for more, up to a point. And one that loads new code each
// time counts for little. A training loop counts for more than the evaluation beside it.
static double score_of(const struct candidate *loop) {
    enum { LONG_ITERATION = 64 };
    double score = loop->share * sqrt(MIN(loop->length, LONG_ITERATION));
    if (loop->loads_code)
        return score / 10;
    return loop->trains ? 2 * score : score;
}

static bool is_much_longer(const struct candidate *loop, const struct candidate *other) {
    return loop->length > 1.5 * other->length;
}

// One loop has many anchors, of which the one that explains most is the best. One that comes twice
// in an iteration can explain nearly as much, but every other piece of it is irregular.
static bool is_preferred(const struct candidate *loop, const struct candidate *other) {
    if (!other || is_much_longer(loop, other))
        return true;
    return !is_much_longer(other, loop) &&
           loop->share * loop->evenness > other->share * other->evenness;
}

static const struct candidate *outermost(const struct candidate *candidates) {
    double best_score = 0;
    FOR_EACH (loop, candidates)
        best_score = fmax(best_score, score_of(loop));

    const struct candidate *chosen = NULL;
    FOR_EACH (loop, candidates)
        if (score_of(loop) >= 0.7 * best_score && is_preferred(loop, chosen))
            chosen = loop;
    return chosen;
}

// Whether most of the launches in the piece from this cut come in the next piece too, in any order.
static bool is_like_next(const struct sequence *sequence, const uint32_t *cut) {
    enum { BUCKETS = 1024 };
    int32_t surplus[BUCKETS] = {0};
    for (uint32_t i = cut[0]; i < cut[2]; i++)
        surplus[sequence->launches[i].name % BUCKETS] += i < cut[1] ? 1 : -1;

    uint32_t different = 0;
    for (int i = 0; i < BUCKETS; i++)
        different += (uint32_t)abs(surplus[i]);
    return different <= (cut[2] - cut[0]) / 4;
}

// Equal lengths are not enough: a forward and a backward pass can have those.
static bool has_like_pieces(const struct sequence *sequence, const struct candidate *loop) {
    enum { MAX_SAMPLES = 9 };
    uint32_t samples = MIN(loop->pieces - 1, MAX_SAMPLES), alike = 0;
    for (uint64_t i = 0; i < samples; i++)
        alike += is_like_next(sequence, &loop->cuts[i * (loop->pieces - 1) / samples]);
    return 2 * alike > samples;
}

// An epoch has very many steps, each of some length, and may also hold an evaluation. Any other
// inner loop must be nearly all of the outer one.
static bool is_step_within(const struct sequence *sequence, const struct candidate *inner,
                           const struct candidate *outer) {
    enum { MIN_STEP_LENGTH = 16, MIN_STEPS_IN_EPOCH = 50 };
    if (!inner->meets_host || !is_much_longer(outer, inner))
        return false;

    bool in_epoch =
        inner->length >= MIN_STEP_LENGTH && outer->length / inner->length >= MIN_STEPS_IN_EPOCH;
    uint32_t from = outer->cuts[0], to = outer->cuts[outer->pieces];
    double shared =
        share_between(sequence, MAX(from, inner->cuts[0]), MIN(to, inner->cuts[inner->pieces]));
    return shared * inner->regularity >=
           (in_epoch ? 0.5 : 0.95) * share_between(sequence, from, to);
}

static const struct candidate *step_within(const struct sequence *sequence,
                                           const struct candidate *candidates,
                                           const struct candidate *outer) {
    const struct candidate *chosen = NULL;
    FOR_EACH (loop, candidates)
        if (is_step_within(sequence, loop, outer) && is_preferred(loop, chosen) &&
            has_like_pieces(sequence, loop))
            chosen = loop;
    return chosen ? step_within(sequence, candidates, chosen) : outer;
}

// For how many launches those after the last cut repeat those after the one before.
static uint32_t length_of_tail(const struct sequence *sequence, const struct candidate *loop) {
    uint32_t last = loop->cuts[loop->pieces], before = loop->cuts[loop->pieces - 1], tail = 1;
    while (before + tail < last && last + tail < sequence->count &&
           sequence->launches[last + tail].name == sequence->launches[before + tail].name)
        tail++;
    return tail;
}

// Whether the `length` launches before a place are nearly the same as those after it.
static bool repeats_before(const struct sequence *sequence, uint32_t place, uint32_t length) {
    if (place < length || place + length > sequence->count)
        return false;

    uint32_t different = 0;
    for (uint32_t i = place; i < place + length; i++)
        different += sequence->launches[i].name != sequence->launches[i - length].name;
    return different <= length / 10;
}

static uint32_t *bounds_of(const struct sequence *sequence, const struct candidate *loop) {
    uint32_t tail = length_of_tail(sequence, loop), *bounds = NULL;
    arrsetcap(bounds, loop->pieces + 3);
    for (uint32_t i = 0; i < loop->pieces; i++)
        arrput(bounds, MIN(loop->cuts[i] + tail, loop->cuts[i + 1]));
    arrput(bounds, loop->cuts[loop->pieces] + tail);

    // The very first launch ends no pair, so up to two iterations can lie before the first bound.
    uint32_t length = bounds[1] - bounds[0];
    for (int i = 0; i < 2 && repeats_before(sequence, bounds[0], length); i++) {
        uint32_t earlier = bounds[0] - length;
        arrins(bounds, 0, earlier);
    }
    return bounds;
}

uint32_t *loop_find(const struct launch *launches) {
    uint32_t count = (uint32_t)arrlenu(launches);
    AUTO_FREE double *shares = XNEWVEC(double, count + 1);
    AUTO_FREE uint32_t *meetings = XNEWVEC(uint32_t, count + 1);
    AUTO_FREE uint32_t *changes = XNEWVEC(uint32_t, count + 1);
    AUTO_FREE uint32_t *loads = XNEWVEC(uint32_t, count + 1);
    struct sequence sequence = {.launches = launches,
                                .count = count,
                                .share_before = shares,
                                .meetings_before = meetings,
                                .changes_before = changes,
                                .loads_before = loads};
    sequence.has_kernel = has_kernel(&sequence, 0, count);
    sum_up(&sequence);

    AUTO_FREE uint32_t *places = XNEWVEC(uint32_t, count);
    AUTO_FREE uint32_t *ends = XCNEWVEC(uint32_t, PAIR_COUNT);
    sort_by_pair(&sequence, places, ends);

    AUTO_ARRAY struct candidate *candidates = candidates_of(&sequence, places, ends);
    if (!candidates)
        return NULL;
    return bounds_of(&sequence, step_within(&sequence, candidates, outermost(candidates)));
}
