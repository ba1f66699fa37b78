// What limits a kernel that has no plain fault: a resource that is nearly full, or else what its
// warps wait for.
#include "base/containers.h"
#include "base/string_builder.h"
#include "base/text.h"
#include "cubin/traits.h"
#include "explain/causes/rule.h"
#include "explain/roofline.h"
#include "explain/stalls.h"

#include <math.h>

// Shares of the time. A resource that is not full is the limit only if nothing else is.
static const double BUSY = 0.6, MOST = 0.5, MUCH_WAITING = 0.4;
// Below this, a kernel that waits for memory still gains from more loads under way.
static const double SURELY_FULL = 0.78;
// What the advice is taken to achieve: each load serves this many uses, or overlaps this many.
enum { REUSE = 8, IN_FLIGHT = 8 };
enum { FEW_WARPS = 24 }; // in an SM

static bool is_access(enum opcode_kind kind) {
    return kind >= OP_GLOBAL_LOAD && kind <= OP_LOCAL_STORE;
}

static double percent_of(const struct inquiry *inquiry, enum resource resource) {
    return 100 * fmin(model_use(inquiry->model, resource), 1);
}

static struct diagnosis without_fix(const struct inquiry *inquiry, enum slow_cause cause) {
    return (struct diagnosis){
        .cause = cause, .at = inquiry->hottest, .saving_ns = NAN, .at_limit = true};
}

// Memory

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

static struct diagnosis dram_limit(const struct inquiry *inquiry) {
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
    diagnosis.fix = xstrdup(FEWER_BYTES);
    return diagnosis;
}

// Index arithmetic and loops, of which a thread needs less when it does more at once.
static bool is_bookkeeping(enum opcode_kind kind) {
    return kind == OP_OTHER || kind == OP_INTEGER || kind == OP_INTEGER_MULTIPLY ||
           kind == OP_BRANCH;
}

static struct diagnosis l2_limit(const struct inquiry *inquiry, enum resource resource) {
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

static struct diagnosis l1_limit(const struct inquiry *inquiry) {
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

static struct diagnosis latency_limit(const struct inquiry *inquiry, double share) {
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

// Arithmetic

// A function such as powf or a division is mostly plain arithmetic, around a few special
// instructions. So all of a line that has those counts for them.
static enum slow_cause purpose_of(const struct inquiry *inquiry,
                                  const struct instruction *instruction) {
    enum { FUNCTION_INSTRUCTIONS = 60 };
    const struct line_counts *line = inquiry_line(inquiry, instruction);
    const double *runs = line->runs_of_kind;
    enum opcode_kind kind = instruction->kind;
    if (is_access(kind))
        return SLOW_L1;
    if (kind == OP_TENSOR)
        return SLOW_TENSOR;
    if (kind == OP_DOUBLE)
        return SLOW_DOUBLE_PRECISION;
    if (line->divides)
        return SLOW_INTEGER;
    if (kind == OP_SPECIAL ||
        (runs[OP_FLOAT] && FUNCTION_INSTRUCTIONS * (runs[OP_SPECIAL] + runs[OP_CONVERSION]) >
                               (double)line->counts[COUNT_RUNS]))
        return SLOW_SPECIAL_FUNCTION;
    if (kind == OP_CONVERSION || kind == OP_WIDE_CONVERSION)
        return SLOW_SPECIAL_FUNCTION;
    if (kind == OP_INTEGER || kind == OP_INTEGER_MULTIPLY)
        return SLOW_INTEGER;
    return kind == OP_FLOAT || kind == OP_HALF || kind == OP_FLOAT_COMPARE ? SLOW_ARITHMETIC
                                                                           : SLOW_UNKNOWN;
}

// Of the resource or, for RESOURCES, of the warps' own time.
static double load_of(const struct inquiry *inquiry, const struct instruction *instruction,
                      enum resource resource) {
    struct demand demand = model_demand(inquiry->model, instruction);
    return resource == RESOURCES ? demand.warp_ns : demand.busy_ns[resource];
}

static enum slow_cause main_purpose(const struct inquiry *inquiry, enum resource resource) {
    double loads[SLOW_CAUSES] = {0};
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (resource != RESOURCES || instruction->kind != OP_GLOBAL_LOAD)
            loads[purpose_of(inquiry, instruction)] += load_of(inquiry, instruction, resource);

    enum slow_cause most = SLOW_ARITHMETIC;
    for (enum slow_cause cause = SLOW_UNKNOWN + 1; cause < SLOW_CAUSES; cause++)
        if (loads[cause] > loads[most])
            most = cause;
    return most;
}

// A cheaper way is taken to need a quarter of the instructions.
static struct trial_fix make_cheaper(const struct inquiry *inquiry, enum slow_cause cause) {
    struct trial_fix fix = fix_begin(inquiry);
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (purpose_of(inquiry, instruction) == cause)
            fix_scale(&fix, instruction, 0.25);
    return fix;
}

static struct diagnosis integer_limit(const struct inquiry *inquiry) {
    struct trial_fix fix = make_cheaper(inquiry, SLOW_INTEGER);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_INTEGER);
    if (inquiry_line(inquiry, diagnosis.at)->divides) {
        diagnosis.problem =
            xstrdup("It divides integers (/ or %) by a value that the compiler does "
                    "not know, which takes 20 instructions or more.");
        diagnosis.fix =
            xstrdup("Make the divisor a constant or a power of two, index in 32 bits, or "
                    "count on from one round to the next.");
    } else {
        diagnosis.problem = xstrdup("Integer arithmetic takes most of its time.");
        diagnosis.fix =
            xstrdup("Do less of it: move index arithmetic out of loops, give each thread "
                    "more data, or use a table or an intrinsic such as __popc.");
    }
    return diagnosis;
}

static struct diagnosis special_limit(const struct inquiry *inquiry, enum resource resource) {
    struct trial_fix fix = make_cheaper(inquiry, SLOW_SPECIAL_FUNCTION);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_SPECIAL_FUNCTION);
    if (resource == RESOURCE_SPECIAL) {
        diagnosis.problem = xasprintf("The unit for sines, exponentials, roots, reciprocals and "
                                      "conversions is %.0f%% busy.",
                                      percent_of(inquiry, resource));
        diagnosis.fix = xstrdup("Call them less often: compute what does not change once, or use a "
                                "recurrence or a short polynomial.");
    } else {
        diagnosis.problem = xstrdup("Functions such as powf, expf, sinf or a division take most of "
                                    "its time: each is many instructions.");
        diagnosis.fix =
            xstrdup("Multiply out whole powers, multiply by a reciprocal, or use __expf "
                    "and its kin (--use_fast_math) where they are precise enough.");
    }
    return diagnosis;
}

// Hopper's tensor cores reach their peak only with its own instructions.
static const char *tensor_fix(const struct inquiry *inquiry) {
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (inquiry->evidence->architecture == 90 && opcode_is_warp_product(instruction->code))
            return "On this GPU, wgmma (as in CUTLASS and cuBLAS) is over half as fast again as "
                   "wmma or mma.";
    return "To go much faster, do fewer operations, or use a lower precision.";
}

static struct diagnosis arithmetic_limit(const struct inquiry *inquiry, enum resource resource,
                                         enum slow_cause cause) {
    const char *unit = resource == RESOURCE_ISSUE ? "schedulers" : "arithmetic units";
    AUTO_ARRAY struct roof *roofs = roofline_list(inquiry->evidence);
    AUTO_STRING struct string_builder problem = {0};
    string_add(&problem, "Arithmetic keeps the %s %.0f%% busy",
               resource == RESOURCE_TENSOR ? "tensor cores" : unit, percent_of(inquiry, resource));
    if (roofs && roofs->peak_flop_per_s > 0)
        string_add(&problem, ", at %s in %s, of %s possible",
                   format_rate(roofs->flop_per_s, "FLOP/s").text, roofs->precision,
                   format_rate(roofs->peak_flop_per_s, "FLOP/s").text);
    string_add(&problem, ".");

    struct diagnosis diagnosis = without_fix(inquiry, cause);
    diagnosis.problem = string_take(&problem);
    diagnosis.fix = xstrdup(cause == SLOW_TENSOR ? tensor_fix(inquiry)
                                                 : "To go much faster, do fewer operations, or use "
                                                   "a lower precision or the tensor cores.");
    return diagnosis;
}

static double warps_in_sm(const struct model *model) {
    return model->now.warps / model->now.balance / model->evidence->peaks.sms;
}

// Few warps, each of whose instructions waits for the one before.
static struct diagnosis chain_limit(const struct inquiry *inquiry, enum slow_cause cause) {
    struct trial_fix fix = fix_begin(inquiry);
    fix.scenario.warps *= IN_FLIGHT;
    struct diagnosis diagnosis = fix_diagnosis(&fix, cause);
    diagnosis.problem = xasprintf(
        "Each instruction waits for the result of the one before, and an SM has only %.0f "
        "warps to run meanwhile.",
        ceil(warps_in_sm(inquiry->model)));
    diagnosis.fix = xstrdup("Give each thread several independent chains, such as four partial "
                            "sums, or run more threads at once.");
    return diagnosis;
}

static struct diagnosis launch_limit(const struct inquiry *inquiry) {
    const struct evidence *evidence = inquiry->evidence;
    double work_ns = 0;
    for (int resource = 0; resource < RESOURCES; resource++)
        work_ns = fmax(work_ns, inquiry->model->now.total.busy_ns[resource]);

    return (struct diagnosis){
        .cause = SLOW_LAUNCH,
        .at = inquiry->hottest,
        .saving_ns = fmax(evidence->median_ns - work_ns, 0),
        .problem = xasprintf("It is so short that starting and ending it is most of its time: its "
                             "work would keep the GPU busy for %s.",
                             format_ns(work_ns).text),
        .fix = xstrdup("Give one launch the work of many, or fuse it with the kernels around it.")};
}

static struct diagnosis resource_limit(const struct inquiry *inquiry, enum resource resource) {
    if (resource == RESOURCE_DRAM)
        return dram_limit(inquiry);
    if (resource == RESOURCE_L2_READS || resource == RESOURCE_L2_WRITES)
        return l2_limit(inquiry, resource);
    if (resource > RESOURCE_L1) // each has a rule of its own
        return (struct diagnosis){0};

    // The counters may show these two full of instructions whose runs or kinds are unknown.
    if (resource == RESOURCE_TENSOR)
        return arithmetic_limit(inquiry, resource, SLOW_TENSOR);
    enum slow_cause cause = resource == RESOURCE_L1 ? SLOW_L1 : main_purpose(inquiry, resource);
    if (cause == SLOW_L1)
        return l1_limit(inquiry);
    if (cause == SLOW_INTEGER)
        return integer_limit(inquiry);
    if (cause == SLOW_SPECIAL_FUNCTION)
        return special_limit(inquiry, resource);
    return arithmetic_limit(inquiry, resource, cause);
}

// By the samples, or else by the model.
static double share_waiting_for_memory(const struct inquiry *inquiry) {
    const struct model *model = inquiry->model;
    if (model->samples)
        return stalls_share(inquiry->evidence, STALL_MEMORY) / (1 - model->now.at_barriers);

    double waiting_ns = 0;
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (instruction->kind == OP_GLOBAL_LOAD)
            waiting_ns += model_demand(model, instruction).warp_ns;
    return waiting_ns / model->now.total.warp_ns;
}

struct diagnosis find_limit(const struct inquiry *inquiry) {
    const struct model *model = inquiry->model;
    if (model_is_short(model)) {
        struct diagnosis diagnosis = launch_limit(inquiry);
        if (2 * diagnosis.saving_ns > inquiry->evidence->median_ns)
            return diagnosis;
        diagnosis_clear(&diagnosis);
    }

    enum resource busiest = model_busiest(model);
    double use = model_use(model, busiest), memory_share = share_waiting_for_memory(inquiry);
    double latency = model_latency_share(model);
    if (evidence_ran(inquiry->evidence, OP_TENSOR) && !inquiry->evidence->values && use < 0.9)
        return (struct diagnosis){0}; // only counters show how busy the tensor cores are
    if (model_use(model, RESOURCE_TENSOR) >= FULL_USE)
        return resource_limit(inquiry, RESOURCE_TENSOR);
    bool may_be_latency =
        busiest == RESOURCE_DRAM || (busiest == RESOURCE_ISSUE && memory_share > MUCH_WAITING);
    if (use >= (may_be_latency ? SURELY_FULL : FULL_USE))
        return resource_limit(inquiry, busiest);

    if (memory_share > MUCH_WAITING && (model->samples || latency > MOST)) {
        struct diagnosis diagnosis =
            latency_limit(inquiry, memory_share * (1 - model->now.at_barriers));
        if (diagnosis.saving_ns >= MIN_SAVED_SHARE * inquiry->evidence->median_ns)
            return diagnosis;
        diagnosis_clear(&diagnosis);
    }
    if (latency * (1 - memory_share) > fmax(use, MOST) && warps_in_sm(model) <= FEW_WARPS)
        return chain_limit(inquiry, main_purpose(inquiry, RESOURCES));
    return use >= BUSY ? resource_limit(inquiry, busiest) : (struct diagnosis){0};
}
