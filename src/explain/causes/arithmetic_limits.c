// Kernels that are limited by their arithmetic, of one kind or another.
#include "base/containers.h"
#include "base/string_builder.h"
#include "base/text.h"
#include "explain/causes/limits.h"
#include "explain/roofline.h"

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

enum slow_cause main_purpose(const struct inquiry *inquiry, enum resource resource) {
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

struct diagnosis integer_limit(const struct inquiry *inquiry) {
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

struct diagnosis special_limit(const struct inquiry *inquiry, enum resource resource) {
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

struct diagnosis arithmetic_limit(const struct inquiry *inquiry, enum resource resource,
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

double warps_in_sm(const struct model *model) {
    return model->now.warps / model->now.balance / model->evidence->peaks.sms;
}

// Few warps, each of whose instructions waits for the one before.
struct diagnosis chain_limit(const struct inquiry *inquiry, enum slow_cause cause) {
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
