// Kernels that are limited by DRAM, by a cache, or by waiting for them.
#include "base/containers.h"
#include "base/string_builder.h"
#include "base/text.h"
#include "cubin/traits.h"
#include "explain/causes/limits.h"

// Data counts as moved again and again from this many times its size.
static const double REPEATED = 1.3;
static const char FEWER_BYTES[] = "To go much faster, move fewer bytes: use smaller types, or fuse "
                                  "it with the kernels around it.";

// The size of the data that it reads; 0 if that is unknown. Watching misses the addresses of
// textures and bulk copies.
static double distinct_read_bytes(const struct evidence *evidence) {
    bool all_seen = evidence->read_bytes && !(evidence_traits(evidence) & TRAIT_HIDDEN_READS);
    return all_seen ? evidence->read_bytes : evidence->memory_bytes;
}

// DRAM also fetches the neighbours of scattered sectors, which is no sign of reading data twice.
static bool loads_may_repeat(const struct inquiry *inquiry, double distinct_bytes) {
    const struct evidence *evidence = inquiry->evidence;
    if (!evidence->watched || evidence_traits(evidence) & TRAIT_HIDDEN_READS)
        return true;
    double loaded_bytes = 0;
    FOR_EACH (instruction, evidence->instructions)
        if (instruction->kind == OP_GLOBAL_LOAD)
            loaded_bytes += model_demand(inquiry->model, instruction).bytes;
    return loaded_bytes > REPEATED * distinct_bytes;
}

struct diagnosis dram_limit(const struct inquiry *inquiry) {
    const struct evidence *evidence = inquiry->evidence;
    double read_bytes = evidence_metric(evidence, METRIC_DRAM_READ_BYTES);
    double distinct_bytes = distinct_read_bytes(evidence);
    if (distinct_bytes && read_bytes > REPEATED * distinct_bytes &&
        loads_may_repeat(inquiry, distinct_bytes)) {
        struct trial_fix fix = fix_begin(inquiry);
        double all_bytes = evidence_metric(evidence, METRIC_DRAM_BYTES);
        fix.scenario.total.busy_ns[RESOURCE_DRAM] *= 1 - (read_bytes - distinct_bytes) / all_bytes;
        fix.scenario.total.warp_ns *= distinct_bytes / read_bytes;
        struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_DRAM);
        diagnosis.problem =
            xasprintf("It reads %s from DRAM, though its data is only %s: L2 has lost each part "
                      "before it is used again.",
                      format_bytes(read_bytes).text, format_bytes(distinct_bytes).text);
        diagnosis.fix =
            xstrdup("Do all the work on each part at once: in one pass, or tile by tile.");
        return diagnosis;
    }

    struct diagnosis diagnosis = without_fix(inquiry, SLOW_DRAM);
    diagnosis.problem =
        xasprintf("DRAM limits it, at %.0f%% of the bandwidth that kernels can reach.",
                  percent_of(inquiry, RESOURCE_DRAM));
    bool has_room = model_use(inquiry->model, RESOURCE_DRAM) < 0.9;
    diagnosis.fix = concat(has_room ? "`gpulap tune` may find a shape that gets more of it. " : "",
                           FEWER_BYTES, NULL);
    return diagnosis;
}

// Index arithmetic and loops, of which a thread needs less when it does more at once.
static bool is_bookkeeping(enum opcode_kind kind) {
    return kind == OP_OTHER || kind == OP_INTEGER || kind == OP_INTEGER_MULTIPLY ||
           kind == OP_BRANCH;
}

struct diagnosis l2_limit(const struct inquiry *inquiry, enum resource resource) {
    const struct evidence *evidence = inquiry->evidence;
    bool reads = resource == RESOURCE_L2_READS;
    struct trial_fix fix = fix_begin(inquiry);
    double moved_bytes = 0;
    FOR_EACH (instruction, evidence->instructions) {
        if (instruction->kind != (reads ? OP_GLOBAL_LOAD : OP_GLOBAL_STORE))
            continue;
        moved_bytes += model_demand(inquiry->model, instruction).bytes;
        fix_scale(&fix, instruction, 1.0 / REUSE);
    }
    const struct instruction *access = fix.at;
    FOR_EACH (instruction, evidence->instructions)
        if (is_bookkeeping(instruction->kind))
            fix_scale(&fix, instruction, 1.0 / REUSE);
    fix.at = access;
    fix.scenario.total.bytes = inquiry->model->now.total.bytes; // DRAM still moves as much

    double distinct_bytes = reads ? evidence->read_bytes : evidence->written_bytes;
    bool repeats = distinct_bytes && moved_bytes > REPEATED * distinct_bytes;
    struct diagnosis diagnosis =
        repeats ? fix_diagnosis(&fix, SLOW_L2) : without_fix(inquiry, SLOW_L2);
    AUTO_STRING struct string_builder problem = {0};
    string_add(&problem, "Its %s keep L2 at %.0f%% of the bandwidth that kernels can reach.",
               reads ? "loads" : "stores", percent_of(inquiry, resource));
    if (repeats) {
        double times = moved_bytes / distinct_bytes;
        string_add(&problem, " They move each byte %.*f times.", times < 10 ? 1 : 0, times);
    }
    diagnosis.problem = string_take(&problem);

    const char *once = reads ? "Use each value several times once it is loaded: keep a tile in "
                               "shared memory, or give each thread several results."
                             : "Keep results in registers, and store each once.";
    diagnosis.fix = xstrdup(repeats ? once : FEWER_BYTES);
    return diagnosis;
}

static void overlap_load(struct trial_fix *fix, const struct instruction *load) {
    struct work work = *model_work(fix->inquiry->model, load);
    work.waiting /= IN_FLIGHT;
    fix_replace(fix, load, work);
}

struct diagnosis l1_limit(const struct inquiry *inquiry) {
    double busy_ns[OPCODE_KINDS] = {0};
    FOR_EACH (instruction, inquiry->evidence->instructions)
        busy_ns[instruction->kind] +=
            model_demand(inquiry->model, instruction).busy_ns[RESOURCE_L1];
    double shared_ns = busy_ns[OP_SHARED_LOAD] + busy_ns[OP_SHARED_STORE] + busy_ns[OP_SHUFFLE];
    bool shared = shared_ns > busy_ns[OP_GLOBAL_LOAD] + busy_ns[OP_GLOBAL_STORE];
    // A tile is stored once and loaded often. Partial results are stored as often as loaded.
    bool combines =
        shared && 3 * (busy_ns[OP_SHARED_STORE] + busy_ns[OP_SHUFFLE]) > busy_ns[OP_SHARED_LOAD];

    struct trial_fix fix = fix_begin(inquiry);
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        if (combines && instruction->kind == OP_GLOBAL_LOAD)
            overlap_load(&fix, instruction);
        else if (combines || is_access(instruction->kind))
            fix_scale(&fix, instruction, 1.0 / REUSE);
    }
    fix.scenario.total.bytes = inquiry->model->now.total.bytes;
    if (combines)
        fix.scenario.total.busy_ns[RESOURCE_BLOCKS] /= REUSE;

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_L1);
    diagnosis.problem =
        xasprintf("Its accesses keep %s %.0f%% busy.", shared ? "shared memory" : "L1",
                  percent_of(inquiry, RESOURCE_L1));
    if (combines)
        diagnosis.fix = xstrdup("Let each thread combine many values in registers before it passes "
                                "one on, and do the last steps with shuffles.");
    else if (shared)
        diagnosis.fix =
            xstrdup("Give each thread a tile of results, so that each value that it loads "
                    "serves several from a register. Load 16 bytes at a time.");
    else
        diagnosis.fix =
            xstrdup("Load less often: keep the block's data in a tile in shared memory, "
                    "and give each thread several results.");
    return diagnosis;
}

static const char *latency_fix(const struct inquiry *inquiry, const struct instruction *load) {
    const struct evidence *evidence = inquiry->evidence;
    const char *limiter = evidence->occupancy.limiter ? evidence->occupancy.limiter : "";
    if (evidence_waves(evidence) < 0.4)
        return "The grid leaves the SMs nearly empty. Launch more threads, or let each start "
               "several loads before it uses any.";
    if (evidence->occupancy.fraction < 0.5 && same_text(limiter, "shared memory"))
        return "Shared memory leaves room for few warps. Use less of it for each thread, or let "
               "each start several loads before it uses any.";
    if (evidence->occupancy.fraction < 0.5 && same_text(limiter, "registers"))
        return "Registers leave room for few warps. Load the next round's data before using this "
               "round's, or lower the registers with __launch_bounds__.";
    int bytes = load->kind == OP_GLOBAL_LOAD ? opcode_access_bytes(load->code) : 0;
    if (bytes && bytes < 4)
        return "Each load is under 4 bytes. Load 16 bytes at a time (uint4).";
    return "Let each thread start several loads before it uses any: give it more elements, unroll "
           "its loop, or load 16 bytes at a time (float4).";
}

struct diagnosis latency_limit(const struct inquiry *inquiry, double share) {
    struct trial_fix fix = fix_begin(inquiry);
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (instruction->kind == OP_GLOBAL_LOAD)
            overlap_load(&fix, instruction);
    const struct instruction *load = fix.at;
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (is_bookkeeping(instruction->kind))
            fix_scale(&fix, instruction, 0.5);
    fix.at = load;
    fix.scenario.unexplained_ns *= 1 - share * (1 - 1.0 / IN_FLIGHT);

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_MEMORY_LATENCY);
    diagnosis.problem =
        xasprintf("Warps spend %.0f%% of their time waiting for global memory, with "
                  "too few loads under way to keep it busy.",
                  100 * share);
    diagnosis.fix = xstrdup(latency_fix(inquiry, diagnosis.at));
    return diagnosis;
}
