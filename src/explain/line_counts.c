#include "explain/line_counts.h"

#include "base/containers.h"
#include "explain/stalls.h"
#include "table/terms.h"

static const struct {
    enum instruction_count actual, ideal;
} counts_of[MEMORY_SPACES] = {
    [SPACE_SHARED] = {COUNT_SHARED_WAVEFRONTS, COUNT_SHARED_IDEAL},
    [SPACE_GLOBAL] = {COUNT_GLOBAL_SECTORS, COUNT_GLOBAL_IDEAL},
};

int64_t line_counts_traffic(const struct line_counts *line, enum memory_space space) {
    return line->counts[counts_of[space].actual];
}

const char *line_counts_stall(const struct line_counts *line) {
    enum stall most = 0;
    for (enum stall stall = 0; stall < STALLS; stall++)
        if (line->charged[stall] > line->charged[most])
            most = stall;
    return line->charged[most] ? stall_words(most, line->most_charged[most]->kind) : NULL;
}

static int compare_lines(const void *a, const void *b) {
    const struct line_counts *left = a, *right = b;
    if (!left->place.file && !right->place.file)
        return COMPARE(left->hottest, right->hottest);
    if (!left->place.file || !right->place.file)
        return left->place.file ? -1 : 1;

    int files = strcmp(left->place.file, right->place.file);
    return files ? files : COMPARE(left->place.line, right->place.line);
}

// Excess is found for each instruction, so that a good access on a line does not hide a bad one.
struct line_counts line_counts_of(const struct instruction *instruction) {
    struct line_counts line = {.place = instruction->place,
                               .hottest = instruction,
                               .samples = stalls_total(instruction->charged)};
    memcpy(line.counts, instruction->counts, sizeof line.counts);
    line.runs_of_kind[instruction->kind] = (double)line.counts[COUNT_RUNS];
    line.samples_of_kind[instruction->kind] = line.samples;
    for (int stall = 0; stall < STALLS; stall++) {
        line.charged[stall] = instruction->charged[stall];
        line.most_charged[stall] = instruction;
    }
    line.divides = line.counts[COUNT_RUNS] && opcode_starts_division(instruction->code);

    for (int space = 0; space < MEMORY_SPACES; space++) {
        int64_t actual = line.counts[counts_of[space].actual];
        int64_t ideal = line.counts[counts_of[space].ideal];
        if (ideal && traffic_is_wasteful((double)actual, (double)ideal))
            line.excess[space] = (struct excess_traffic){
                .actual = actual,
                .ideal = ideal,
                .worst_factor = (double)actual / ideal,
                .worst = instruction,
            };
    }
    return line;
}

static void merge(struct line_counts *into, const struct line_counts *from) {
    if (stalls_total(from->hottest->charged) > stalls_total(into->hottest->charged))
        into->hottest = from->hottest;
    for (int kind = 0; kind < OPCODE_KINDS; kind++) {
        into->runs_of_kind[kind] += from->runs_of_kind[kind];
        into->samples_of_kind[kind] += from->samples_of_kind[kind];
    }
    for (int stall = 0; stall < STALLS; stall++) {
        into->charged[stall] += from->charged[stall];
        if (from->most_charged[stall]->charged[stall] > into->most_charged[stall]->charged[stall])
            into->most_charged[stall] = from->most_charged[stall];
    }
    into->divides |= from->divides;
    into->samples += from->samples;
    for (int i = 0; i < INSTRUCTION_COUNTS; i++)
        into->counts[i] += from->counts[i];

    for (int space = 0; space < MEMORY_SPACES; space++) {
        struct excess_traffic *sum = &into->excess[space];
        const struct excess_traffic *more = &from->excess[space];
        sum->actual += more->actual;
        sum->ideal += more->ideal;
        if (more->worst_factor > sum->worst_factor) {
            sum->worst_factor = more->worst_factor;
            sum->worst = more->worst;
        }
    }
}

const struct line_counts *line_counts_find(const struct line_counts *lines,
                                           const struct instruction *instruction) {
    struct line_counts key = {.place = instruction->place, .hottest = instruction};
    return bsearch(&key, lines, arrlenu(lines), sizeof *lines, compare_lines);
}

struct line_counts *line_counts_list(const struct evidence *evidence) {
    AUTO_ARRAY struct line_counts *all = NULL;
    FOR_EACH (instruction, evidence->instructions)
        arrput(all, line_counts_of(instruction));

    SORT_ARRAY(all, compare_lines);
    struct line_counts *lines = NULL;
    FOR_EACH (line, all) {
        if (lines && compare_lines(&arrlast(lines), line) == 0)
            merge(&arrlast(lines), line);
        else
            arrput(lines, *line);
    }
    return lines;
}
