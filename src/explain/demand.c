// The rates and latencies are an H100's, as far as gpu/architecture.h does not give them. Counters
// correct the rates where they can: see model.c.
#include "explain/demand.h"

#include "base/containers.h"
#include "gpu/architecture.h"

#include <math.h>

// Threads that an SM serves in a cycle.
enum { INTEGER_LANES = 64, SPECIAL_LANES = 16, CONSTANT_LANES = 16, TEXTURE_LANES = 8 };
// Cycles of an SM's share of L2.
static const double READ_SECTOR_CYCLES = 0.75, WRITE_SECTOR_CYCLES = 2, WRITE_REQUEST_CYCLES = 2.3;

// The Sanitizer API does not report the accesses of spilled registers, which are always coalesced.
static double sectors_of(const struct instruction *instruction) {
    bool is_local = instruction->kind == OP_LOCAL_LOAD || instruction->kind == OP_LOCAL_STORE;
    if (is_local && !instruction->counts[COUNT_LOCAL_SECTORS] &&
        opcode_is_at_stack_pointer(instruction->code))
        return (double)instruction->counts[COUNT_LANES] * opcode_access_bytes(instruction->code) /
               SECTOR_BYTES;
    return (double)(instruction->counts[COUNT_GLOBAL_SECTORS] +
                    instruction->counts[COUNT_LOCAL_SECTORS]);
}

static bool is_load(enum opcode_kind kind) {
    return kind == OP_GLOBAL_LOAD || kind == OP_LOCAL_LOAD;
}

// The shares of the loaded sectors that come from beyond L1, and from DRAM. Without counters, each
// byte is taken to come from DRAM once, and after that from L1.
static void find_misses(const struct evidence *evidence, double *past_l1, double *past_l2) {
    double loaded_bytes = SECTOR_BYTES;
    FOR_EACH (instruction, evidence->instructions)
        if (is_load(instruction->kind))
            loaded_bytes += SECTOR_BYTES * sectors_of(instruction);

    double dram_bytes = evidence_metric(evidence, METRIC_DRAM_READ_BYTES);
    *past_l2 = fmin((isnan(dram_bytes) ? evidence->read_bytes : dram_bytes) / loaded_bytes, 1);
    *past_l1 = fmax(1 - evidence_metric(evidence, METRIC_L1_HIT_PERCENT) / 100, *past_l2);
}

static double latency_of(const struct work *work, double memory_cycles) {
    // Wavefronts and cache lines are served one after another.
    double steps = (work->wavefronts + work->cache_lines) / work->runs;
    if (is_load(work->kind))
        return memory_cycles + steps;
    if (work->kind == OP_GLOBAL_ATOMIC)
        return L2_CYCLES + steps;
    return work->kind == OP_TEXTURE ? L2_CYCLES : ON_CHIP_CYCLES + steps;
}

static struct work work_of(const struct instruction *instruction) {
    const int64_t *counts = instruction->counts;
    struct work work = {
        .kind = instruction->kind,
        .runs = (double)counts[COUNT_RUNS],
        .wavefronts = (double)counts[COUNT_SHARED_WAVEFRONTS],
        .sectors = sectors_of(instruction),
        .cycles = MAX(opcode_schedule(instruction->code).cycles, 1),
    };
    work.cache_lines = fmax((double)counts[COUNT_GLOBAL_LINES], work.sectors / SECTORS_A_LINE);
    return work;
}

// Follows one warp through the code in order, to see how much of each latency the instructions
// after it leave uncovered.
struct work *work_list(const struct evidence *evidence) {
    double past_l1, past_l2;
    find_misses(evidence, &past_l1, &past_l2);
    double memory_cycles =
        L1_CYCLES + past_l1 * (L2_CYCLES - L1_CYCLES) + past_l2 * (DRAM_CYCLES - L2_CYCLES);

    struct work *list = xcalloc(arrlenu(evidence->instructions), sizeof *list);
    struct {
        struct work *holder;
        double free_at;
    } scoreboards[SCOREBOARDS] = {0};
    double clock = 0;
    for (size_t i = 0; i < arrlenu(evidence->instructions); i++) {
        struct work *work = &list[i];
        *work = work_of(&evidence->instructions[i]);
        struct schedule schedule = opcode_schedule(evidence->instructions[i].code);
        if (!work->runs)
            continue;

        for (int board = 0; board < SCOREBOARDS; board++) {
            struct work *holder = scoreboards[board].holder;
            if (schedule.waits_for >> board & 1 && scoreboards[board].free_at > clock) {
                holder->waiting += scoreboards[board].free_at - clock;
                clock = scoreboards[board].free_at;
            }
        }
        for (int board = 0; board < SCOREBOARDS; board++) {
            double done_at = clock + latency_of(work, memory_cycles);
            if (schedule.holds_until_done >> board & 1 && done_at > scoreboards[board].free_at) {
                scoreboards[board].holder = work;
                scoreboards[board].free_at = done_at;
            }
        }
        clock += work->cycles;
    }
    return list;
}

struct work work_scaled(struct work work, double factor) {
    work.runs *= factor;
    work.wavefronts *= factor;
    work.sectors *= factor;
    work.cache_lines *= factor;
    return work;
}

static void add_arithmetic(const struct work *work, int architecture, double cycles[RESOURCES]) {
    const struct architecture *facts = architecture_nearest(architecture);
    double threads = WARP_LANES * work->runs;
    double float_lanes = facts->fp32_lanes ? facts->fp32_lanes : 2 * INTEGER_LANES;
    double double_lanes = facts->fp64_lanes ? facts->fp64_lanes : 2;

    if (work->kind == OP_INTEGER || work->kind == OP_FLOAT_COMPARE)
        cycles[RESOURCE_INTEGER] = threads / INTEGER_LANES;
    else if (work->kind == OP_INTEGER_MULTIPLY)
        cycles[RESOURCE_MULTIPLY] = threads / INTEGER_LANES;
    else if (work->kind == OP_FLOAT || work->kind == OP_HALF)
        cycles[RESOURCE_FLOAT] = threads / float_lanes;
    else if (work->kind == OP_DOUBLE)
        cycles[RESOURCE_DOUBLE] = threads / double_lanes;
    else if (work->kind == OP_SPECIAL || work->kind == OP_CONVERSION)
        cycles[RESOURCE_SPECIAL] = threads / SPECIAL_LANES;
    else if (work->kind == OP_WIDE_CONVERSION)
        cycles[RESOURCE_SPECIAL] = threads / fmin(SPECIAL_LANES, double_lanes);
    else if (work->kind == OP_TENSOR) // its shape decides, so this is only its share
        cycles[RESOURCE_TENSOR] = work->runs / SCHEDULERS;
}

static void add_memory(const struct work *work, double cycles[RESOURCES]) {
    if (work->kind == OP_INDEXED_CONSTANT)
        cycles[RESOURCE_CONSTANT] = WARP_LANES * work->runs / CONSTANT_LANES;
    else if (work->kind == OP_TEXTURE)
        cycles[RESOURCE_TEXTURE] = WARP_LANES * work->runs / TEXTURE_LANES;
    else if (is_access(work->kind))
        cycles[RESOURCE_L1] = fmax(work->runs, work->wavefronts + work->cache_lines);

    // As if no load hit L1. Every store goes on to L2.
    if (is_load(work->kind)) {
        cycles[RESOURCE_L2_READS] = READ_SECTOR_CYCLES * work->sectors;
        return;
    }
    cycles[RESOURCE_L2_WRITES] =
        WRITE_SECTOR_CYCLES * work->sectors + WRITE_REQUEST_CYCLES * work->cache_lines;
    if (work->kind == OP_GLOBAL_ATOMIC) // the addresses decide, so this is only its share
        cycles[RESOURCE_ATOMICS] = work->runs;
}

struct demand demand_of(const struct work *work, const struct evidence *evidence) {
    double cycles[RESOURCES] = {[RESOURCE_ISSUE] = work->runs / SCHEDULERS};
    add_arithmetic(work, evidence->architecture, cycles);
    add_memory(work, cycles);

    double cycle_ns = 1e9 / evidence->peaks.clock_hz;
    struct demand demand = {.warp_ns = work->runs * (work->cycles + work->waiting) * cycle_ns,
                            .bytes = SECTOR_BYTES * work->sectors};
    for (int resource = 0; resource < RESOURCES; resource++)
        demand.busy_ns[resource] = cycles[resource] * cycle_ns / evidence->peaks.sms;
    return demand;
}
