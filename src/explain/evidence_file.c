#include "explain/evidence_file.h"

#include "base/containers.h"
#include "explain/annotate.h"

#include <math.h>

// Without the zeros at its end.
static json_t *list_of(const int64_t *numbers, size_t count) {
    while (count && !numbers[count - 1])
        count--;
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
    return list;
}

static json_t *instruction_json(const struct instruction *instruction) {
    char code[2 * INSTRUCTION_BYTES + 1];
    for (size_t i = 0; i < INSTRUCTION_BYTES; i++)
        snprintf(code + 2 * i, 3, "%02x", instruction->code[i]);
    AUTO_FREE char *file = annotate_path(instruction->place.file);
    return json_pack("[I s s? i o o]", (json_int_t)instruction->offset, code, file,
                     instruction->place.line, list_of(instruction->counts, INSTRUCTION_COUNTS),
                     list_of(instruction->samples, STALLS));
}

// json_real() gives NULL for an unknown value, which is then left out.
static json_t *metrics_json(const struct evidence *evidence, const char **metrics) {
    json_t *values = json_object();
    for (size_t i = 0; i < arrlenu(evidence->values); i++) {
        const char *name = i < USUAL_METRICS ? usual_metric_name(i) : metrics[i - USUAL_METRICS];
        json_object_set_new(values, name, json_real(evidence->values[i].value));
    }
    return values;
}

static json_t *blocks_json(const struct evidence *evidence) {
    json_t *list = json_array();
    FOR_EACH (block, evidence->blocks)
        json_array_append_new(list, json_pack("[I I I]", (json_int_t)block->total,
                                              (json_int_t)block->longest_warp,
                                              (json_int_t)block->waiting));
    return list;
}

static json_t *facts_json(const struct evidence *evidence) {
    json_t *facts = json_object();
#define X(field) json_object_set_new(facts, #field, json_real((double)evidence->field));
    EVIDENCE_NUMBERS
#undef X
    return facts;
}

void evidence_file_append(const struct explanation *explanation, const char **metrics) {
    const char *path = getenv("GPULAP_EVIDENCE");
    AUTO_CLOSE FILE *out = path ? fopen(path, "ae") : NULL;
    if (!out)
        return;

    const struct evidence *evidence = &explanation->evidence;
    json_t *instructions = json_array();
    FOR_EACH (instruction, evidence->instructions)
        json_array_append_new(instructions, instruction_json(instruction));
    json_auto_t *all =
        json_pack("{ss ss? ss? so so so so}", "kernel", explanation->kernel, "missing",
                  explanation->missing, "limiter", evidence->occupancy.limiter, "facts",
                  facts_json(evidence), "metrics", metrics_json(evidence, metrics), "instructions",
                  instructions, "blocks", blocks_json(evidence));
    json_dumpf(all, out, JSON_COMPACT | JSON_REAL_PRECISION(7));
    fputc('\n', out);
}
