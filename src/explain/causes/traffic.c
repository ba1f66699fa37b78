// Accesses that move more than they need.
#include "base/containers.h"
#include "base/string_builder.h"
#include "base/text.h"
#include "explain/causes/rule.h"

#include <math.h>

enum { MAX_OTHER_LINES = 4 };

// Atomics have a rule of their own.
static struct excess_traffic excess_of(const struct instruction *instruction,
                                       enum memory_space space) {
    enum opcode_kind kind = instruction->kind;
    if (kind == OP_GLOBAL_ATOMIC || kind == OP_SHARED_ATOMIC)
        return (struct excess_traffic){0};
    return line_counts_of(instruction).excess[space];
}

static struct trial_fix make_ideal(const struct inquiry *inquiry, enum memory_space space) {
    struct trial_fix fix = fix_begin(inquiry);
    FOR_EACH (instruction, inquiry->evidence->instructions) {
        double ideal = (double)excess_of(instruction, space).ideal;
        if (!ideal)
            continue;

        struct work work = *model_work(inquiry->model, instruction);
        if (space == SPACE_SHARED) {
            work.wavefronts = ideal;
        } else {
            work.sectors = ideal;
            work.cache_lines = fmin(work.cache_lines, fmax(ideal / SECTORS_A_LINE, work.runs));
        }
        fix_replace(&fix, instruction, work);
    }
    return fix;
}

static bool is_store(const struct instruction *instruction) {
    enum opcode_kind kind = instruction->kind;
    return kind == OP_GLOBAL_STORE || kind == OP_SHARED_STORE;
}

// Names the lines of the same file that waste a tenth as much or more.
static char *with_other_lines(const struct inquiry *inquiry, const struct line_counts *worst,
                              enum memory_space space, char *problem) {
    AUTO_STRING_LIST struct string_list others = {.separator = ", ", .max_listed = MAX_OTHER_LINES};
    FOR_EACH (line, inquiry->lines) {
        if (line == worst || !line->place.file || !worst->place.file ||
            !same_text(line->place.file, worst->place.file) ||
            10 * excess_wasted(&line->excess[space]) < excess_wasted(&worst->excess[space]))
            continue;
        AUTO_FREE char *number = xasprintf("%d", line->place.line);
        string_list_add(&others, number);
    }
    if (!others.count)
        return problem;
    return reconcat(problem, problem, " The same goes for line", plural((int64_t)others.count), " ",
                    string_list_text(&others), ".", NULL);
}

static const char *conflict_fix(const struct excess_traffic *excess) {
    if (opcode_access_bytes(excess->worst->code) > 4)
        return "Let neighbouring threads take neighbouring vectors, or pad each row by one vector.";
    if (excess->worst_factor >= 16)
        return "Pad each row by one element (tile[32][33]), or index so that threadIdx.x runs "
               "along "
               "a row.";
    return "Let neighbouring threads take neighbouring words, or make the stride between them odd.";
}

struct diagnosis find_bank_conflict(const struct inquiry *inquiry) {
    struct trial_fix fix = make_ideal(inquiry, SPACE_SHARED);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_BANK_CONFLICT);
    if (!fix.at)
        return diagnosis;

    const struct line_counts *line = inquiry_line(inquiry, fix.at);
    const struct excess_traffic *excess = &line->excess[SPACE_SHARED];
    char *problem = xasprintf(
        "The shared-memory %s has a %.3g-way bank conflict, and takes %s wavefronts where %s would "
        "do: threads of a warp reach different words in the same bank.",
        is_store(excess->worst) ? "store" : "load", excess->worst_factor,
        format_count(excess->actual).text, format_count(excess->ideal).text);
    diagnosis.problem = with_other_lines(inquiry, line, SPACE_SHARED, problem);
    diagnosis.fix = xstrdup(conflict_fix(excess));
    return diagnosis;
}

// A warp that touches a cache line for each thread is walking down a column, or at random.
static const char *coalescing_fix(const struct instruction *access) {
    const int64_t *counts = access->counts;
    if (2 * counts[COUNT_GLOBAL_LINES] < counts[COUNT_LANES_ON])
        return "Its threads lie a few elements apart. Keep each field in an array of its own, move "
               "a thread's elements as one vector (float4), or let neighbouring threads take "
               "neighbouring elements.";
    return "Each thread is in a row of its own. Let threadIdx.x run along a row, by swapping the "
           "indices or giving each row a warp. If another access needs the present order, or the "
           "indices are data, go through a tile in shared memory.";
}

struct diagnosis find_uncoalesced(const struct inquiry *inquiry) {
    struct trial_fix fix = make_ideal(inquiry, SPACE_GLOBAL);
    struct diagnosis diagnosis = fix_diagnosis(&fix, SLOW_UNCOALESCED);
    if (!fix.at)
        return diagnosis;

    const struct line_counts *line = inquiry_line(inquiry, fix.at);
    const struct excess_traffic *excess = &line->excess[SPACE_GLOBAL];
    char *problem =
        xasprintf("The global %s moves %s sectors where %s would do, so %.3g%% of its traffic is "
                  "wasted.",
                  is_store(fix.at) ? "store" : "load", format_count(excess->actual).text,
                  format_count(excess->ideal).text,
                  100 * (double)excess_wasted(excess) / (double)excess->actual);
    diagnosis.problem = with_other_lines(inquiry, line, SPACE_GLOBAL, problem);
    diagnosis.fix = xstrdup(coalescing_fix(fix.at));
    return diagnosis;
}
