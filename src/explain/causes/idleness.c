// Lanes, warps and SMs that have nothing to do.
#include "base/containers.h"
#include "base/text.h"
#include "explain/causes/rule.h"

#include <math.h>

// Below these shares, a warp counts as divergent and a grid as too small.
static const double DIVERGENT_LANES = 0.8, SMALL_GRID = 0.8;
static const double MIN_AT_BARRIERS = 0.35;
enum { GOOD_BLOCK_THREADS = 256 };

// The lanes of a warp that have a thread, on average.
static double lanes_with_thread(const struct evidence *evidence) {
    return (double)volume(evidence->shape.block) / evidence_block_warps(evidence);
}

// NaN if it is unknown. The compiler turns a short branch into predicates, which are known for
// memory accesses. A warp in which all are false is idle, not divergent.
static double working_lanes(const struct instruction *instruction) {
    const int64_t *counts = instruction->counts;
    if (counts[COUNT_REQUESTS])
        return (double)counts[COUNT_LANES_ON] / (double)counts[COUNT_REQUESTS];
    return counts[COUNT_LANES] ? (double)counts[COUNT_LANES] / (double)counts[COUNT_RUNS] : NAN;
}

// The same threads in fewer warps. They move the same data, with the same bank conflicts.
static void pack_lanes(struct trial_fix *fix, const struct instruction *instruction,
                       double factor) {
    const struct work *work = model_work(fix->inquiry->model, instruction);
    if (work->kind == OP_GLOBAL_ATOMIC || work->kind == OP_SHARED_ATOMIC)
        return;

    const int64_t *counts = instruction->counts;
    double bytes = (double)counts[COUNT_LANES_ON] * opcode_access_bytes(instruction->code);
    struct work packed = work_scaled(*work, factor);
    packed.sectors = fmin(work->sectors, fmax(packed.sectors, bytes / SECTOR_BYTES));
    packed.wavefronts += (1 - factor) * (work->wavefronts - (double)counts[COUNT_SHARED_IDEAL]);
    if (counts[COUNT_REQUESTS])
        packed.runs = work->runs - (1 - factor) * (double)counts[COUNT_REQUESTS];
    fix_replace(fix, instruction, packed);
}

struct diagnosis find_divergence(const struct inquiry *inquiry) {
    const struct scenario *now = &inquiry->model->now;
    double full = lanes_with_thread(inquiry->evidence);
    struct trial_fix fix = fix_begin(inquiry);
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (working_lanes(instruction) < DIVERGENT_LANES * full &&
            !inquiry_line(inquiry, instruction)->runs_of_kind[OP_SHARED_ATOMIC])
            pack_lanes(&fix, instruction, working_lanes(instruction) / full);

    // While the other warps wait at a barrier, fuller warps do not end any sooner.
    fix.scenario.total.warp_ns +=
        now->at_barriers * (now->total.warp_ns - fix.scenario.total.warp_ns);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_DIVERGENCE);
    if (!fix.at)
        return diagnosis;

    double lanes = working_lanes(fix.at);
    diagnosis.problem = xasprintf("A warp works with only %.3g of its %.0f threads, on average: "
                                  "the rest took another branch, or have left the loop.",
                                  lanes, full);
    diagnosis.fix = xstrdup(lanes < 1.5 ? "Give every thread of the warp a part of that work."
                                        : "Sort or deal out the work so that the threads of a warp "
                                          "take the same path, and as many rounds.");
    return diagnosis;
}

struct diagnosis find_small_blocks(const struct inquiry *inquiry) {
    const struct evidence *evidence = inquiry->evidence;
    const struct model *model = inquiry->model;
    double threads = (double)volume(evidence->shape.block), lanes = lanes_with_thread(evidence);
    bool slow_starts = model_busiest(model) == RESOURCE_BLOCKS;
    bool few_slots = evidence->occupancy.limiter &&
                     same_text(evidence->occupancy.limiter, "blocks") &&
                     evidence->occupancy.fraction < 1;
    bool partial = lanes < DIVERGENT_LANES * WARP_LANES;
    double blocks = (double)volume(evidence->shape.grid);
    if (!partial && !slow_starts &&
        !(few_slots && blocks > evidence->peaks.sms * evidence->occupancy.blocks))
        return (struct diagnosis){0};

    struct trial_fix fix = fix_begin(inquiry);
    if (partial)
        FOR_EACH (instruction, evidence->instructions)
            pack_lanes(&fix, instruction, lanes / WARP_LANES);
    fix.at = NULL;
    fix.scenario.total.busy_ns[RESOURCE_BLOCKS] *= fmin(threads / GOOD_BLOCK_THREADS, 0.25);
    double possible = model->possible_warps / (few_slots ? evidence->occupancy.fraction : 1);
    fix.scenario.warps = fmin(USUAL_OCCUPANCY * possible, ceil(blocks * threads / WARP_LANES));

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_SMALL_BLOCKS);
    if (partial)
        diagnosis.problem =
            xasprintf("A block of %.0f thread%s leaves %.0f%% of its warps' lanes empty.", threads,
                      plural((int64_t)threads), 100 - 100 * lanes / WARP_LANES);
    else if (slow_starts)
        diagnosis.problem =
            xasprintf("Its %s blocks do so little that the GPU cannot start them fast enough.",
                      format_count((int64_t)blocks).text);
    else
        diagnosis.problem =
            xasprintf("An SM holds only %d blocks, which at %.0f threads each fill %.0f%% of it.",
                      evidence->occupancy.blocks, threads, 100 * evidence->occupancy.fraction);
    diagnosis.fix = xstrdup(
        threads < GOOD_BLOCK_THREADS
            ? "Use blocks of about 256 threads; `gpulap tune` tries the sizes that the code allows."
            : "Give each thread four elements or more, in a quarter as many blocks.");
    return diagnosis;
}

struct diagnosis find_barrier(const struct inquiry *inquiry) {
    double share = inquiry->model->now.at_barriers;
    if (share < MIN_AT_BARRIERS)
        return (struct diagnosis){0};

    struct trial_fix fix = fix_begin(inquiry);
    fix.scenario.at_barriers = 0;
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (instruction->kind == OP_BARRIER)
            fix_scale(&fix, instruction, 0);

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_BARRIER);
    diagnosis.problem = xasprintf("Warps spend %.0f%% of their time at barriers, waiting for the "
                                  "rest of their block.",
                                  100 * share);
    diagnosis.fix = xstrdup("Share the work before the barrier among all warps, synchronise less "
                            "often (shuffles need no barrier), or use smaller blocks.");
    return diagnosis;
}

// The share of the GPU that blocks of equal length would use, given that they come in whole
// numbers.
static double wave_efficiency(const struct evidence *evidence) {
    double per_sm = (double)volume(evidence->shape.grid) / evidence->peaks.sms;
    double waves = evidence_waves(evidence);
    return fmin(per_sm / ceil(per_sm), waves > 1 ? waves / ceil(waves) : 1);
}

static void describe_tail(const struct evidence *evidence, struct diagnosis *diagnosis) {
    int64_t blocks = (int64_t)volume(evidence->shape.grid), sms = evidence->peaks.sms;
    int64_t wave = evidence_waves(evidence) > 1 ? sms * evidence->occupancy.blocks : sms;
    diagnosis->cause = SLOW_TAIL;
    diagnosis->problem =
        xasprintf("Its %s blocks go to the SMs %s at a time, which leaves only %s "
                  "for the last round, so %s of the GPU idles at the end.",
                  format_count(blocks).text, format_count(wave).text,
                  format_count(blocks % wave).text, 2 * (blocks % wave) < wave ? "most" : "part");
    diagnosis->fix = xasprintf("Split the work among a multiple of %s blocks, or among many more "
                               "and smaller ones.",
                               format_count(wave).text);
}

// A small grid, a tail or an imbalance. Their fix is the same to the model: all SMs work to the
// end.
struct diagnosis find_uneven_spread(const struct inquiry *inquiry) {
    const struct evidence *evidence = inquiry->evidence;
    const struct model *model = inquiry->model;
    if (model_is_short(model))
        return (struct diagnosis){0};

    int64_t blocks = (int64_t)volume(evidence->shape.grid);
    bool small_grid = (double)blocks < SMALL_GRID * evidence->peaks.sms;
    double expected_warps = USUAL_OCCUPANCY * model->possible_warps *
                            (small_grid ? 1 : fmin(evidence_waves(evidence), 1));
    struct trial_fix fix = fix_begin(inquiry);
    fix.scenario.balance = fmax(model->now.balance, USUAL_BALANCE);
    fix.scenario.warps *= fix.scenario.balance / model->now.balance;
    if (small_grid ||
        (fix.scenario.warps < 0.6 * expected_warps && model_use(model, RESOURCE_BLOCKS) < 0.3))
        fix.scenario.warps = fmax(fix.scenario.warps, expected_warps);

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_IMBALANCE);
    double in_use = model->now.warps / fix.scenario.warps;
    // More blocks do not help if those that it has are mostly idle.
    bool has_idle_blocks = 2 * model->now.balance < (double)blocks / evidence->peaks.sms;
    if (small_grid && !has_idle_blocks) {
        diagnosis.cause = SLOW_SMALL_GRID;
        diagnosis.problem =
            xasprintf("Too small a grid: %d block%s for %d SMs, so the rest are idle.", (int)blocks,
                      plural(blocks), evidence->peaks.sms);
        diagnosis.fix = xasprintf(
            "Split the work among %s blocks or more.",
            format_count((int64_t)evidence->peaks.sms * MAX(evidence->occupancy.blocks, 1)).text);
    } else if (!small_grid && 1 - wave_efficiency(evidence) > 0.6 * (1 - in_use) &&
               in_use > 0.7 * wave_efficiency(evidence)) {
        describe_tail(evidence, &diagnosis);
    } else {
        bool among_sms = model->now.balance < sqrt(in_use);
        diagnosis.problem =
            xasprintf("Some %s work far longer than others, so the GPU is only %.2g%% "
                      "in use on average.",
                      among_sms ? "blocks" : "warps", 100 * in_use);
        diagnosis.fix = xstrdup("Cut the long pieces of work into equal parts, or deal long and "
                                "short ones out in turn.");
    }
    return diagnosis;
}
