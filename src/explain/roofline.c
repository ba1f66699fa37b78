#include "explain/roofline.h"

#include "base/containers.h"

#include <math.h>

// A precision that has less than this share of the operations is left out.
static const double MIN_SHARE = 0.001;

static void add_roof(const struct evidence *evidence, struct roof roof, double flops,
                     struct roof **list) {
    if (!(flops > 0))
        return;

    double dram_bytes = evidence_metric(evidence, METRIC_DRAM_BYTES);
    if (!evidence->values && evidence->read_bytes + evidence->written_bytes > 0)
        dram_bytes = evidence->read_bytes + evidence->written_bytes;
    roof.flop_per_s = 1e9 * flops / evidence->median_ns;
    roof.flop_per_byte = flops / dram_bytes;
    double fed = roof.flop_per_byte * evidence->peaks.dram_bytes_per_s;
    roof.of_roof = roof.flop_per_s / (fed < roof.peak_flop_per_s ? fed : roof.peak_flop_per_s);
    arrput(*list, roof);
}

static double flops_of(const struct evidence *evidence, enum opcode_kind kind) {
    double flops = 0;
    FOR_EACH (instruction, evidence->instructions)
        if (instruction->kind == kind)
            flops += opcode_flops(instruction->code) * (double)instruction->counts[COUNT_LANES_ON];
    return flops;
}

// From Ampere on, the counters' peak is for matrices that are half zeros, but for doubles. A kernel
// that beats half of it must be using those.
static void add_tensor_roof(const struct evidence *evidence, const char *precision,
                            enum usual_metric operations, struct roof **list) {
    double flops = evidence_metric(evidence, operations);
    double peak = evidence_metric(evidence, operations + 1) * evidence->peaks.clock_hz;
    bool has_sparsity = evidence->architecture >= 80 && operations != METRIC_TENSOR_FP64;
    if (has_sparsity && 1e9 * flops / evidence->median_ns < peak / 2)
        peak /= 2;
    add_roof(evidence, (struct roof){precision, true, .peak_flop_per_s = peak}, flops, list);
}

static int compare_roofs(const void *a, const void *b) {
    const struct roof *left = a, *right = b;
    return COMPARE(fmax(right->flop_per_s / right->peak_flop_per_s, 0),
                   fmax(left->flop_per_s / left->peak_flop_per_s, 0));
}

struct roof *roofline_list(const struct evidence *evidence) {
    const struct peaks *peaks = &evidence->peaks;
    AUTO_ARRAY struct roof *all = NULL;
    if (evidence_knows(evidence, COUNT_RUNS)) {
        add_roof(evidence, (struct roof){"fp64", .peak_flop_per_s = peaks->fp64_flop_per_s},
                 flops_of(evidence, OP_DOUBLE), &all);
        add_roof(evidence, (struct roof){"fp32", .peak_flop_per_s = peaks->fp32_flop_per_s},
                 flops_of(evidence, OP_FLOAT), &all);
        add_roof(evidence, (struct roof){"fp16", .peak_flop_per_s = peaks->fp16_flop_per_s},
                 flops_of(evidence, OP_HALF), &all);
    }
#define X(id, name, nvidia_name) add_tensor_roof(evidence, name, METRIC_TENSOR_##id, &all);
    TENSOR_PRECISIONS
#undef X

    double total = 0;
    FOR_EACH (roof, all)
        total += roof->flop_per_s;
    struct roof *list = NULL;
    FOR_EACH (roof, all)
        if (roof->flop_per_s >= MIN_SHARE * total)
            arrput(list, *roof);
    SORT_ARRAY(list, compare_roofs);
    return list;
}
