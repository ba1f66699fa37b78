// judge_evidence FILE does all that explain does once the GPU has been measured, for each kernel
// that GPULAP_EVIDENCE saved in the file. It prints the result as JSON.
#include "base/containers.h"
#include "explain/disassembly.h"
#include "explain/evidence_file.h"
#include "render/json.h"
#include "table/findings.h"

#include <math.h>

static double number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return value ? json_number_value(value) : NAN;
}

// Evidence from before a field was added has it as zero, unless it can be NaN.
#define READ_NUMBER(field, value)                                                                  \
    (field) = (__typeof__(field))(isnan(value) ? _Generic((field), double                          \
                                                          : NAN, default : 0)                      \
                                               : (value))

static void read_list(const json_t *list, int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        numbers[i] = json_integer_value(json_array_get(list, i));
}

static struct instruction read_instruction(json_t *saved, int architecture) {
    struct instruction instruction = {.function = "kernel"};
    json_int_t offset;
    const char *code;
    json_t *file, *counts, *samples;
    if (json_unpack(saved, "[Isoioo]", &offset, &code, &file, &instruction.place.line, &counts,
                    &samples))
        abort();

    instruction.offset = (uint64_t)offset;
    instruction.place.file = json_string_value(file);
    for (size_t i = 0; i < INSTRUCTION_BYTES; i++)
        instruction.code[i] = strtoul((char[]){code[2 * i], code[2 * i + 1], 0}, NULL, 16);
    instruction.kind = opcode_kind_on(instruction.code, architecture);
    read_list(counts, instruction.counts, INSTRUCTION_COUNTS);
    read_list(samples, instruction.samples, STALLS);
    return instruction;
}

// It points into the JSON.
static struct explanation read_explanation(const json_t *saved) {
    static const struct entry entry;
    struct evidence evidence = {0};
    const json_t *facts = json_object_get(saved, "facts");
#define X(field) READ_NUMBER(evidence.field, number_at(facts, #field));
    EVIDENCE_NUMBERS
#undef X
    evidence.occupancy.limiter = json_string_value(json_object_get(saved, "limiter"));

    const json_t *metrics = json_object_get(saved, "metrics");
    for (int i = 0; json_object_size(metrics) && i < USUAL_METRICS; i++)
        arrput(evidence.values, (struct metric_value){number_at(metrics, usual_metric_name(i))});

    size_t index;
    json_t *instruction;
    json_array_foreach (json_object_get(saved, "instructions"), index, instruction)
        arrput(evidence.instructions, read_instruction(instruction, evidence.architecture));
    json_t *block;
    json_array_foreach (json_object_get(saved, "blocks"), index, block)
        arrput(evidence.blocks,
               ((struct block_work){.total = json_integer_value(json_array_get(block, 0)),
                                    .longest_warp = json_integer_value(json_array_get(block, 1)),
                                    .waiting = json_integer_value(json_array_get(block, 2))}));
    return (struct explanation){.entry = &entry,
                                .kernel = json_string_value(json_object_get(saved, "kernel")),
                                .missing =
                                    (char *)json_string_value(json_object_get(saved, "missing")),
                                .evidence = evidence};
}

int main(int argc, char **argv) {
    AUTO_CLOSE FILE *in = argc == 2 ? fopen(argv[1], "re") : NULL;
    if (!in)
        return STATUS_INPUT;

    json_auto_t *all = json_array();
    AUTO_ARRAY struct explanation *explanations = NULL;
    for (json_t *saved; (saved = json_loadf(in, JSON_DISABLE_EOF_CHECK, NULL));) {
        json_array_append_new(all, saved);
        arrput(explanations, read_explanation(saved));
    }
    disassembly_finish(disassembly_start(explanations));

    AUTO_RESULT struct result result = {0};
    result_sign(&result, "explain");
    struct table *findings = result_table(&result, &findings_spec);
    FOR_EACH (explanation, explanations) {
        explanation_report(explanation, NULL, &result);
        evidence_clear(&explanation->evidence);
    }
    findings_sort(findings);

    struct view view = view_of(&result);
    render_json(stdout, &view);
    return STATUS_OK;
}
