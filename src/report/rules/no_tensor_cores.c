// Matrix products and convolutions in full single precision, which tensor cores cannot do.
//
// A trace has neither instructions nor sizes, so this goes by the names that cuBLAS, cuDNN and
// CUTLASS give. docs/figures.md holds the model of their speed against measurements.
#include "base/text.h"
#include "report/report.h"

#include <math.h>

// A shorter product is bound by its latency.
enum { LONG_NS = 20000, FIXED_NS = 5000 };

static bool is_single_precision_product(const char *name) {
    return has_any(name, "_sgemm_ _scudnn_ f32f32_f32f32_f32") &&
           !has_any(name, "tf32 tensorop s1688 s16816");
}

static bool is_convolution(const char *name) {
    return has_any(name, "implicit_gemm _scudnn_");
}

// cuDNN also uses these where tensor cores do not fit, as for an image's three channels.
static bool is_other_convolution(const char *name) {
    return has_any(name, "dgrad_engine<float wgrad_alg0_engine winograd_nonfused fft2d_ cf32cf32 "
                         "pointwise_mult_and_sum_complex");
}

// What a product's name tells of it.
struct product {
    bool counts;
    double speed_up;     // of its arithmetic, on a large GPU
    double tile_outputs; // of a block; 0 if unknown
};

static struct product product_named(const char *name, bool convolves) {
    if (is_other_convolution(name) || is_convolution(name))
        return (struct product){.counts = convolves && !has_any(name, "f16 s1688 s16816"),
                                .speed_up = 4.5};

    // TF32 peaks at 8 times the single-precision rate. It needs its inputs in one order, and "nt"
    // has both in the other.
    struct product product = {.counts = is_single_precision_product(name),
                              .speed_up = strstr(name, "_nt") ? 5 : 8};
    const char *tile = strstr(name, "tilesize") ? strstr(name, "tilesize") : strstr(name, "sgemm_");
    char *rest = NULL;
    double rows = tile ? (double)strtol(tile + strcspn(tile, "123456789"), &rest, 10) : 0;
    double columns = rest && *rest == 'x' ? (double)strtol(rest + 1, NULL, 10) : 0;
    product.tile_outputs = fmax(rows * columns, 0);

    // A narrow tile is chosen for a thin matrix, which mostly waits for memory. Winograd's
    // convolution uses one too.
    if (!convolves && product.tile_outputs && fmin(rows, columns) <= 32)
        product.speed_up = 2;
    return product;
}

// For each string of the trace. If some convolution uses TF32, the program allows it, and the
// others cannot gain.
static struct product *products_of(const struct run *run) {
    const struct trace *trace = run->trace;
    AUTO_FREE bool *seen = XCNEWVEC(bool, trace_string_count(trace));
    AUTO_ARRAY uint32_t *labels = NULL;
    bool in_single = false, in_tf32 = false;
    FOR_EACH (edge, run->graph.edges) {
        uint32_t label = site_of(trace, edge->span)->label;
        if (!is_judged_compute(run, edge) || seen[label])
            continue;
        seen[label] = true;
        arrput(labels, label);

        const char *name = trace_string(trace, label);
        in_single |= is_convolution(name) && is_single_precision_product(name);
        in_tf32 |= is_convolution(name) && strstr(name, "tf32");
    }

    struct product *products = XCNEWVEC(struct product, trace_string_count(trace));
    FOR_EACH (label, labels)
        products[*label] = product_named(trace_string(trace, *label), in_single && !in_tf32);
    return products;
}

// Writing the result is no faster than before. Smaller GPUs lack TF32 or gain little from it, and
// half precision is at least twice as fast there.
static int64_t faster_ns(const struct run *run, const struct edge *edge,
                         const struct product *product) {
    const struct site *site = site_of(run->trace, edge->span);
    double own_ns = (double)edge->lag_ns - FIXED_NS;
    if (!runs_on(run, edge->span, "A100 A800 H100 H200 H800 B100 B200 B300"))
        return FIXED_NS + (int64_t)(own_ns / 2);

    double bytes_per_ns = runs_on(run, edge->span, "A100 A800") ? 1700 : 3000;
    double bytes = 4 * product->tile_outputs * site->grid[0] * site->grid[1] * site->grid[2];
    return FIXED_NS + (int64_t)fmin(own_ns / product->speed_up + bytes / bytes_per_ns, own_ns);
}

void no_tensor_cores_rule(const struct run *run, struct advice **list) {
    const struct trace *trace = run->trace;
    AUTO_FREE struct product *products = products_of(run);
    struct advice advice = {.rule = "no-tensor-cores"};
    const struct span *longest = NULL;
    int64_t count = 0, before_ns = 0, after_ns = 0;
    FOR_EACH (edge, run->graph.edges) {
        const struct product *product = &products[site_of(trace, edge->span)->label];
        if (!is_judged_compute(run, edge) || edge->lag_ns < LONG_NS || !product->counts)
            continue;

        int64_t lag_ns = faster_ns(run, edge, product);
        shorten(&advice.edits, run, edge, lag_ns);
        before_ns += edge->lag_ns;
        after_ns += lag_ns;
        count++;
        if (!longest || edge->lag_ns > duration_ns(longest))
            longest = edge->span;
    }
    if (!longest)
        return;

    count = scaled_up(run, count);
    advice.cost_ns = scaled_up(run, before_ns);
    advise(list, advice, label_of(trace, longest),
           "%s matrix product%s ran for %s in full single precision, without tensor cores. If "
           "three decimal digits are enough for their inputs, allow TF32 or use a 16-bit type: in "
           "PyTorch, torch.set_float32_matmul_precision(\"high\") or autocast. The saving assumes "
           "%.1f× the speed.",
           format_count(count).text, plural(count), format_ns((double)advice.cost_ns).text,
           (double)before_ns / (double)after_ns);
}
