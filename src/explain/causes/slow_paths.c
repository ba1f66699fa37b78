// Work that takes a slow path where there is a fast one.
#include "base/containers.h"
#include "base/text.h"
#include "explain/causes/rule.h"
#include "explain/stalls.h"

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

    struct label moved = format_bytes(now->total.bytes - fix.scenario.total.bytes);
    if (10 * indexed_runs > runs) {
        diagnosis.problem =
            xasprintf("An array that is indexed at run time cannot be in registers, "
                      "so it is in local memory, which moves %s.",
                      moved.text);
        diagnosis.fix = xstrdup("Make its indices constants, by unrolling the loops over it, or "
                                "keep it in shared memory as array[index][threadIdx.x].");
    } else {
        diagnosis.problem = xasprintf("Its values do not fit in %d registers, and spill to local "
                                      "memory, which moves %s.",
                                      inquiry->evidence->registers, moved.text);
        diagnosis.fix = xstrdup(inquiry->evidence->registers < MAX_REGISTERS
                                    ? "Allow it more registers: relax __launch_bounds__ or "
                                      "-maxrregcount, or use smaller blocks."
                                    : "Give each thread less data, or unroll less.");
    }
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
static void shorten_retry_loop(struct trial_fix *fix, const struct instruction *swap) {
    enum { LOOP_INSTRUCTIONS = 6 };
    const struct instruction *all = fix->inquiry->evidence->instructions;
    const struct instruction *first = swap - MIN(swap - all, LOOP_INSTRUCTIONS);
    for (const struct instruction *near = first;
         near < all + arrlen(all) && near <= swap + LOOP_INSTRUCTIONS; near++)
        if (near == swap || (near->counts[COUNT_RUNS] == swap->counts[COUNT_RUNS] &&
                             near->kind != OP_SHARED_ATOMIC))
            fix_scale(fix, near, LEFT_BY_WARP);
}

struct diagnosis find_atomics(const struct inquiry *inquiry) {
    struct trial_fix fix = fix_begin(inquiry);
    const struct instruction *worst = NULL;
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        enum opcode_kind kind = instruction->kind;
        if ((kind != OP_GLOBAL_ATOMIC && kind != OP_SHARED_ATOMIC) ||
            !instruction->counts[COUNT_RUNS])
            continue;
        if (opcode_is_compare_and_swap(instruction->code))
            shorten_retry_loop(&fix, instruction);
        else if (kind == OP_GLOBAL_ATOMIC)
            fix_scale(&fix, instruction, LEFT_BY_BLOCK);
        else if (line_counts_of(instruction).excess[SPACE_SHARED].worst_factor > 4)
            fix_scale(&fix, instruction, LEFT_BY_WARP);
        else
            continue;
        if (!worst || instruction->counts[COUNT_LANES_ON] > worst->counts[COUNT_LANES_ON])
            worst = instruction;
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
                  format_count(updates).text, global ? "global" : "shared");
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
        diagnosis.fix = xasprintf("Use float where it is precise enough: this GPU does that %.0f "
                                  "times as fast.",
                                  fmax(peaks->fp32_flop_per_s / peaks->fp64_flop_per_s, 2));
    }
    return diagnosis;
}
