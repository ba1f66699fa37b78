// Work that takes a slow path where there is a fast one.
#include "base/containers.h"
#include "base/string_builder.h"
#include "base/text.h"
#include "explain/causes/rule.h"
#include "explain/stalls.h"
#include "explain/subroutines.h"

#include <math.h>

// Of an atomic's runs, what is left if a warp or a block first combines its own values.
static const double LEFT_BY_WARP = 1.0 / 32, LEFT_BY_BLOCK = 1.0 / 256;

static bool is_local(const struct instruction *instruction) {
    enum opcode_kind kind = instruction->kind;
    return kind == OP_LOCAL_LOAD || kind == OP_LOCAL_STORE;
}

// A spilled register has a fixed place in the frame, and an array's element a computed one.
struct diagnosis find_local_memory(const struct inquiry *inquiry) {
    struct trial_fix fix = fix_begin(inquiry);
    double runs = 0, indexed_runs = 0;
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        if (!is_local(instruction))
            continue;
        fix_scale(&fix, instruction, 0);
        runs += (double)instruction->counts[COUNT_RUNS];
        if (!opcode_is_at_stack_pointer(instruction->code))
            indexed_runs += (double)instruction->counts[COUNT_RUNS];
    }
    // Its traffic also holds up the kernel's other accesses.
    const struct scenario *now = &inquiry->model->now;
    double queued = stalls_share(inquiry->evidence, STALL_MEMORY) +
                    stalls_share(inquiry->evidence, STALL_MEMORY_QUEUE);
    double local_share = 1 - fix.scenario.total.bytes / now->total.bytes;
    fix.scenario.unexplained_ns =
        fmin(fix.scenario.unexplained_ns, now->unexplained_ns * (1 - queued * local_share));

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_LOCAL_MEMORY);
    if (!fix.at)
        return diagnosis;

    AUTO_STRING struct string_builder problem = {0};
    if (10 * indexed_runs > runs) {
        string_add(&problem, "An array that is indexed at run time cannot be in registers, so it "
                             "is in local memory");
        diagnosis.fix = xstrdup("Make its indices constants, by unrolling the loops over it, or "
                                "keep it in shared memory as array[index][threadIdx.x].");
    } else if (subroutines_hold(inquiry->evidence, fix.at)) {
        string_add(&problem, "This function is not inlined, so each call saves and restores "
                             "registers in local memory");
        diagnosis.fix = xstrdup("Let the compiler inline it: call it directly, not as a virtual "
                                "function or through a pointer, and define it in the same file.");
    } else {
        string_add(&problem, "Its values do not fit in %d registers, and spill to local memory",
                   inquiry->evidence->registers);
        diagnosis.fix = xstrdup(inquiry->evidence->registers < MAX_REGISTERS
                                    ? "Allow it more registers: relax __launch_bounds__ or "
                                      "-maxrregcount, or use smaller blocks."
                                    : "Give each thread less data, or unroll less.");
    }
    double moved_bytes = now->total.bytes - fix.scenario.total.bytes;
    if (moved_bytes > 0)
        string_add(&problem, ", which moves %s", format_bytes(moved_bytes).text);
    string_add(&problem, ".");
    diagnosis.problem = string_take(&problem);
    return diagnosis;
}

// Turns the accesses of that kind into loads that hit L1.
static struct trial_fix make_plain_loads(const struct inquiry *inquiry, enum opcode_kind kind) {
    struct trial_fix fix = fix_begin(inquiry);
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        struct work work = *model_work(inquiry->model, instruction);
        if (work.kind != kind)
            continue;
        work.kind = OP_SHARED_LOAD;
        work.waiting = fmin(work.waiting, L1_CYCLES);
        fix_replace(&fix, instruction, work);
    }
    return fix;
}

struct diagnosis find_constant_memory(const struct inquiry *inquiry) {
    struct trial_fix fix = make_plain_loads(inquiry, OP_INDEXED_CONSTANT);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_CONSTANT_MEMORY);
    if (fix.at) {
        diagnosis.problem = xstrdup("Constant memory is read at a computed address, and serves the "
                                    "different addresses of a warp one after another.");
        diagnosis.fix = xstrdup("Keep the table in shared memory, or in global memory behind a "
                                "const __restrict__ pointer.");
    }
    return diagnosis;
}

struct diagnosis find_texture(const struct inquiry *inquiry) {
    struct trial_fix fix = make_plain_loads(inquiry, OP_TEXTURE);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_TEXTURE);
    if (fix.at) {
        diagnosis.problem = xasprintf(
            "Warps make %s texture fetches, which are at best a quarter as fast as loads.",
            format_count(llround(inquiry_runs(inquiry, OP_TEXTURE))).text);
        diagnosis.fix =
            xstrdup("Where you need no filtering, use plain loads. Otherwise fetch each "
                    "texel once, and reuse it from registers or shared memory.");
    }
    return diagnosis;
}

// An atomic that shared memory has no instruction for, as on a float, is a loop around a
// compare-and-swap, whose instructions all run equally often.
static bool is_in_retry_loop(const struct evidence *evidence, const struct instruction *member) {
    enum { LOOP_INSTRUCTIONS = 6 };
    const struct instruction *all = evidence->instructions;
    const struct instruction *first = member - MIN(member - all, LOOP_INSTRUCTIONS);
    for (const struct instruction *near = first;
         near < all + arrlen(all) && near - member <= LOOP_INSTRUCTIONS; near++)
        if (opcode_is_compare_and_swap(near->code) &&
            near->counts[COUNT_RUNS] == member->counts[COUNT_RUNS])
            return true;
    return false;
}

// 1 if the fix would not change it.
static double left_of_atomic(const struct instruction *atomic) {
    if (opcode_is_compare_and_swap(atomic->code))
        return LEFT_BY_WARP;
    if (atomic->kind == OP_GLOBAL_ATOMIC)
        return LEFT_BY_BLOCK;
    return line_counts_of(atomic).excess[SPACE_SHARED].worst_factor > 4 ? LEFT_BY_WARP : 1;
}

// Without the Sanitizer library, only runs are known, as estimates.
static int64_t updates_or_runs(const struct instruction *atomic) {
    return MAX(atomic->counts[COUNT_LANES_ON], atomic->counts[COUNT_RUNS]);
}

struct diagnosis find_atomics(const struct inquiry *inquiry) {
    struct trial_fix fix = fix_begin(inquiry);
    const struct instruction *worst = NULL;
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        if (instruction->kind != OP_GLOBAL_ATOMIC && instruction->kind != OP_SHARED_ATOMIC) {
            if (is_in_retry_loop(inquiry->evidence, instruction))
                fix_scale(&fix, instruction, LEFT_BY_WARP);
        } else if (instruction->counts[COUNT_RUNS] && left_of_atomic(instruction) < 1) {
            fix_scale(&fix, instruction, left_of_atomic(instruction));
            if (!worst || updates_or_runs(instruction) > updates_or_runs(worst))
                worst = instruction;
        }
    }

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_ATOMICS);
    if (!worst)
        return diagnosis;

    bool global = worst->kind == OP_GLOBAL_ATOMIC;
    int64_t updates = 0;
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (instruction->kind == worst->kind)
            updates += instruction->counts[COUNT_LANES_ON];

    diagnosis.at = worst;
    diagnosis.problem =
        xasprintf("Threads %s %s atomic updates of %s memory, and those of one address take turns.",
                  opcode_is_compare_and_swap(worst->code) ? "try" : "make",
                  updates ? format_count(updates).text : "many", global ? "global" : "shared");
    diagnosis.fix =
        xstrdup(global ? "Combine each block's values first, with shuffles or in shared "
                         "memory, and let the block make one update for each address."
                       : "Combine each warp's values first, with __shfl_down_sync, or "
                         "give each warp a copy of its own.");
    return diagnosis;
}

// A function such as exp has much other work among its doubles, and its float twin is far shorter.
static double left_in_float(const struct line_counts *line) {
    const double *runs = line->runs_of_kind;
    double others =
        runs[OP_OTHER] + runs[OP_INTEGER] + runs[OP_INTEGER_MULTIPLY] + runs[OP_FLOAT_COMPARE];
    return 2 * others > runs[OP_DOUBLE] && others < 4 * runs[OP_DOUBLE] ? 0.35 : 1;
}

struct diagnosis find_double_precision(const struct inquiry *inquiry) {
    struct trial_fix fix = fix_begin(inquiry);
    double doubles = inquiry_runs(inquiry, OP_DOUBLE), conversions = 0;
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        struct work work = *model_work(inquiry->model, instruction);
        double left = left_in_float(inquiry_line(inquiry, instruction));
        if (work.kind == OP_DOUBLE) {
            work.kind = OP_FLOAT;
            work.cycles = ceil(work.cycles / 2);
            work.waiting = 0;
            fix_replace(&fix, instruction, work_scaled(work, left));
        } else if (work.kind == OP_WIDE_CONVERSION && doubles &&
                   !inquiry_line(inquiry, instruction)->divides) {
            conversions += work.runs;
            fix_scale(&fix, instruction, 0);
        } else if (left < 1 && (work.kind < OP_DOUBLE || work.kind == OP_BRANCH)) {
            fix_scale(&fix, instruction, left);
        }
    }

    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_DOUBLE_PRECISION);
    if (!fix.at)
        return diagnosis;
    if (4 * conversions > doubles) {
        diagnosis.problem = xasprintf("Warps convert to or from double %s times, and compute in "
                                      "double between.",
                                      format_count(llround(conversions)).text);
        diagnosis.fix = xstrdup("If you meant float, end each literal in f (0.5f), and call the "
                                "float functions (expf).");
    } else {
        const struct peaks *peaks = &inquiry->evidence->peaks;
        diagnosis.problem = xasprintf("Warps run %s instructions in double precision.",
                                      format_count(llround(doubles)).text);
        double times = peaks->fp32_flop_per_s / peaks->fp64_flop_per_s;
        diagnosis.fix = isnan(times) ? xstrdup("Use float where it is precise enough.")
                                     : xasprintf("Use float where it is precise enough: this GPU "
                                                 "does that %.0f times as fast.",
                                                 times);
    }
    return diagnosis;
}
