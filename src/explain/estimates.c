#include "explain/estimates.h"

#include "base/containers.h"

#include <math.h>

// Work is uneven if the longest warp of all runs this many times the instructions of the mean one.
static const double UNEVEN = 1.25;

// Barriers

// The barrier at which warps wait for the most-run instruction: the next in the code, or else the
// last. NULL if the kernel has none.
static const struct instruction *find_barrier_after_work(const struct evidence *evidence) {
    const struct instruction *busiest = evidence->instructions, *barrier = NULL;
    FOR_EACH (instruction, evidence->instructions)
        if (instruction->counts[COUNT_RUNS] > busiest->counts[COUNT_RUNS])
            busiest = instruction;

    FOR_EACH (instruction, evidence->instructions)
        if (instruction->kind == OP_BARRIER && instruction->counts[COUNT_RUNS] &&
            (!barrier || barrier < busiest))
            barrier = instruction;
    return barrier;
}

// Warps that wait at an mbarrier spin, and have roles of their own, so their counts say nothing.
static bool has_plain_blocks(const struct evidence *evidence) {
    return evidence->blocks && !(evidence_traits(evidence) & TRAIT_ASYNC_BARRIERS);
}

double estimate_at_barriers(const struct evidence *evidence) {
    double working = 0, waiting = 0;
    FOR_EACH (block, evidence->blocks) {
        working += block->total;
        waiting += block->waiting;
    }
    return waiting && has_plain_blocks(evidence) ? waiting / (working + waiting) : 0;
}

// Playing a launch through
//
// Each block goes to the first SM that has room. By itself it takes as long as its longest warp.
// The blocks of one SM all slow down alike when together they ask for more than its busiest
// resource has.

struct running_block {
    double left_ns; // at full speed
    double load;    // the share of the SM that it needs for that
    double warps;   // that it holds, on average
};

struct sm {
    struct running_block *blocks; // stb_ds array
    double now_ns;
    double next_end_ns; // infinite if it is idle
};

struct launch_play {
    const struct evidence *evidence;
    double latency_ns, busy_ns; // of a mean instruction: for its warp, and for its SM
    size_t started;
    double warp_ns; // so far
};

static double slowdown_of(const struct sm *sm) {
    double load = 0;
    FOR_EACH (block, sm->blocks)
        load += block->load;
    return fmax(load, 1);
}

static void start_block(struct launch_play *play, struct sm *sm) {
    if (play->started == arrlenu(play->evidence->blocks))
        return;
    const struct block_work *work = &play->evidence->blocks[play->started++];
    double longest = fmax(work->longest_warp, 1), alone_ns = longest * play->latency_ns;
    double warps = (work->total + work->waiting) / longest;
    arrput(sm->blocks,
           ((struct running_block){alone_ns, work->total * play->busy_ns / alone_ns, warps}));
}

static struct running_block *first_to_end(const struct sm *sm) {
    struct running_block *first = sm->blocks;
    FOR_EACH (block, sm->blocks)
        if (block->left_ns < first->left_ns)
            first = block;
    return first;
}

static void plan_next_end(struct sm *sm) {
    sm->next_end_ns = INFINITY;
    if (arrlen(sm->blocks))
        sm->next_end_ns = sm->now_ns + first_to_end(sm)->left_ns * slowdown_of(sm);
}

static void end_block(struct launch_play *play, struct sm *sm) {
    struct running_block *ending = first_to_end(sm);
    double done_ns = ending->left_ns;
    FOR_EACH (block, sm->blocks) {
        block->left_ns -= done_ns;
        play->warp_ns += block->warps * (sm->next_end_ns - sm->now_ns);
    }
    sm->now_ns = sm->next_end_ns;
    arrdelswap(sm->blocks, ending - sm->blocks);
    start_block(play, sm);
    plan_next_end(sm);
}

static void play_launch(struct launch_play *play, struct sm *sms, int count) {
    for (int slot = 0; slot < MAX(play->evidence->occupancy.blocks, 1); slot++)
        for (int i = 0; i < count; i++)
            start_block(play, &sms[i]);
    for (int i = 0; i < count; i++)
        plan_next_end(&sms[i]);

    for (size_t ended = 0; ended < arrlenu(play->evidence->blocks); ended++) {
        struct sm *next = sms;
        for (int i = 1; i < count; i++)
            if (sms[i].next_end_ns < next->next_end_ns)
                next = &sms[i];
        end_block(play, next);
    }
}

static bool is_uneven(const struct evidence *evidence) {
    double longest = 0, sum = 0;
    FOR_EACH (block, evidence->blocks) {
        longest = fmax(longest, block->longest_warp);
        sum += (block->total + block->waiting) / evidence_block_warps(evidence);
    }
    return longest > UNEVEN * sum / (double)arrlen(evidence->blocks);
}

void estimate_spread(const struct evidence *evidence, struct scenario *now) {
    struct launch_play play = {.evidence = evidence};
    int count = evidence->peaks.sms;
    if (!has_plain_blocks(evidence) || !is_uneven(evidence) || count < 1 ||
        !(now->total.warp_ns > 0))
        return;

    double runs = evidence_total(evidence, COUNT_RUNS);
    play.latency_ns = now->total.warp_ns / runs;
    for (int resource = 0; resource < SM_RESOURCES; resource++)
        play.busy_ns = fmax(play.busy_ns, now->total.busy_ns[resource] * count / runs);

    AUTO_FREE struct sm *sms = xcalloc((size_t)count, sizeof *sms);
    play_launch(&play, sms, count);
    double end_ns = 0, in_use_ns = 0;
    for (int i = 0; i < count; i++) {
        end_ns = fmax(end_ns, sms[i].now_ns);
        in_use_ns += sms[i].now_ns;
        arrfree(sms[i].blocks);
    }
    now->balance = in_use_ns / count / end_ns;
    now->warps = play.warp_ns / end_ns;
}

// Time by instruction

// The fuller the busiest resource, the more of the time is spent queueing for it. The rest goes as
// the warps' own latencies do.
void estimate_charges(const struct model *model, struct instruction *instructions) {
    enum resource busiest = model_busiest(model);
    double busy_ns = 0;
    FOR_EACH (instruction, instructions)
        busy_ns += model_demand(model, instruction).busy_ns[busiest];
    double queueing = busy_ns > 0 ? fmax(1 - model_latency_share(model), 0) : 0;
    queueing = fmin(queueing, model_use(model, busiest));

    const struct instruction *barrier = find_barrier_after_work(model->evidence);
    FOR_EACH (instruction, instructions) {
        struct demand demand = model_demand(model, instruction);
        double share = (1 - queueing) * demand.warp_ns / model->now.total.warp_ns;
        if (queueing)
            share += queueing * demand.busy_ns[busiest] / busy_ns;
        instruction->charged[STALL_OTHER] = (1 - model->now.at_barriers) * share;
        if (instruction == barrier)
            instruction->charged[STALL_BARRIER] = model->now.at_barriers;
    }
}
