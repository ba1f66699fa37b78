#include "explain/subroutines.h"

#include "base/containers.h"

// For each instruction, the call to it that runs most often, or NULL. The caller frees the list.
static const struct instruction **find_callers(const struct evidence *evidence) {
    size_t count = arrlenu(evidence->instructions);
    const struct instruction **callers = xcalloc(count, sizeof *callers);
    for (size_t from = 0; from < count; from++) {
        const struct instruction *call = &evidence->instructions[from];
        if (!opcode_is_near_call(call->code))
            continue;
        int64_t bytes = opcode_distance_bytes(call->code, evidence->architecture);
        size_t to = from + 1 + (size_t)(bytes / INSTRUCTION_BYTES);
        if (to < count &&
            (!callers[to] || call->counts[COUNT_RUNS] > callers[to]->counts[COUNT_RUNS]))
            callers[to] = call;
    }
    return callers;
}

static bool same_place(struct source_place a, struct source_place b) {
    return a.file && b.file && a.line == b.line && same_text(a.file, b.file);
}

void subroutines_place(struct evidence *evidence) {
    AUTO_FREE const struct instruction **callers = find_callers(evidence);
    struct instruction *all = evidence->instructions;
    size_t count = arrlenu(all);
    struct source_place inherited = {0};
    for (size_t first = 0, end; first < count; first = end) {
        // A function of the user's own starts with a line of its own.
        bool has_lines = !callers[first] || !same_place(all[first].place, inherited);
        for (end = first + 1; end < count && !callers[end] && all[end].offset; end++)
            has_lines |= !same_place(all[end].place, inherited);

        inherited = all[end - 1].place;
        for (size_t i = first; !has_lines && i < end; i++)
            all[i].place = callers[first]->place;
    }
}

bool subroutines_hold(const struct evidence *evidence, const struct instruction *instruction) {
    const struct instruction *end = evidence->instructions + arrlen(evidence->instructions);
    while (instruction < end && opcode_of(instruction->code) != OPCODE_EXIT &&
           opcode_of(instruction->code) != OPCODE_RETURN)
        instruction++;
    return instruction < end && opcode_of(instruction->code) == OPCODE_RETURN;
}
