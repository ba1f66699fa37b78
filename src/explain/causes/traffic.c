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
static char *with_other_lines(const struct line_counts *lines, const struct line_counts *worst,
                              enum memory_space space, char *problem) {
    AUTO_STRING_LIST struct string_list others = {.separator = ", ", .max_listed = MAX_OTHER_LINES};
    FOR_EACH (line, lines) {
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
               "along a row.";
    return "Let neighbouring threads take neighbouring words, or make the stride between them odd.";
}

static void describe_conflict(const struct line_counts *lines, struct diagnosis *diagnosis) {
    const struct line_counts *line = line_counts_find(lines, diagnosis->at);
    const struct excess_traffic *excess = &line->excess[SPACE_SHARED];
    char *problem = xasprintf(
        "The shared-memory %s has a %.3g-way bank conflict, and takes %s wavefronts where %s would "
        "do: threads of a warp reach different words in the same bank.",
        is_store(excess->worst) ? "store" : "load", excess->worst_factor,
        format_count(excess->actual).text, format_count(excess->ideal).text);
    diagnosis->problem = with_other_lines(lines, line, SPACE_SHARED, problem);
    diagnosis->fix = xstrdup(conflict_fix(excess));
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

static void describe_uncoalesced(const struct line_counts *lines, struct diagnosis *diagnosis) {
    const struct line_counts *line = line_counts_find(lines, diagnosis->at);
    const struct excess_traffic *excess = &line->excess[SPACE_GLOBAL];
    char *problem =
        xasprintf("The global %s moves %s sectors where %s would do, so %.3g%% of its traffic is "
                  "wasted.",
                  is_store(diagnosis->at) ? "store" : "load", format_count(excess->actual).text,
                  format_count(excess->ideal).text,
                  100 * (double)excess_wasted(excess) / (double)excess->actual);
    diagnosis->problem = with_other_lines(lines, line, SPACE_GLOBAL, problem);
    diagnosis->fix = xstrdup(coalescing_fix(diagnosis->at));
}

static const struct {
    enum slow_cause cause;
    void (*describe)(const struct line_counts *lines, struct diagnosis *diagnosis);
} wastes[MEMORY_SPACES] = {
    [SPACE_SHARED] = {SLOW_BANK_CONFLICT, describe_conflict},
    [SPACE_GLOBAL] = {SLOW_UNCOALESCED, describe_uncoalesced},
};

static struct diagnosis find_waste(const struct inquiry *inquiry, enum memory_space space) {
    struct trial_fix fix = make_ideal(inquiry, space);
    struct diagnosis diagnosis = fix_diagnosis(&fix, wastes[space].cause);
    if (fix.at)
        wastes[space].describe(inquiry->lines, &diagnosis);
    return diagnosis;
}

struct diagnosis find_bank_conflict(const struct inquiry *inquiry) {
    return find_waste(inquiry, SPACE_SHARED);
}

struct diagnosis find_uncoalesced(const struct inquiry *inquiry) {
    return find_waste(inquiry, SPACE_GLOBAL);
}

// An SM serves one wavefront a cycle. Other work may hide some of the extra ones.
static double conflicts_ns(const struct evidence *evidence, double wavefronts) {
    double sms = fmin(evidence->peaks.sms, (double)volume(evidence->shape.grid));
    double cost_ns = 1e9 * wavefronts / sms / evidence->peaks.clock_hz;
    return isfinite(cost_ns) ? fmin(cost_ns, evidence->median_ns) : NAN;
}

struct diagnosis find_waste_without_model(const struct evidence *evidence,
                                          const struct line_counts *lines,
                                          enum memory_space space) {
    struct diagnosis diagnosis = {.cause = wastes[space].cause, .saving_ns = NAN};
    double traffic = 0, wasted = 0, most = 0;
    FOR_EACH (line, lines)
        traffic += (double)line_counts_traffic(line, space);
    FOR_EACH (instruction, evidence->instructions) {
        struct excess_traffic excess = excess_of(instruction, space);
        double own = (double)excess_wasted(&excess);
        wasted += own;
        if (own > most) {
            most = own;
            diagnosis.at = instruction;
        }
    }
    if (!diagnosis.at || wasted < MIN_SAVED_SHARE * traffic)
        return diagnosis;

    if (space == SPACE_SHARED)
        diagnosis.saving_ns = conflicts_ns(evidence, wasted);
    wastes[space].describe(lines, &diagnosis);
    return diagnosis;
}
