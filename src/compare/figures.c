#include "compare/figures.h"

#include "base/containers.h"

#include <math.h>

// How far the same code moves between runs, as fractions. The GPU repeats itself well, though its
// buffers land elsewhere each time; the host depends on its cores, its clocks and its other work.
static const double GPU_DRIFT = 0.0125, TRACED_GPU_DRIFT = 0.03, COPY_DRIFT = 0.25,
                    HOST_DRIFT = 0.4;
static const double GPU_DRIFT_NS = 350;

static double number(const struct named_figure *figure, const char *key) {
    return table_number(figure->table, figure->row, key);
}

static const char *text(const struct named_figure *figure, const char *key) {
    return table_text(figure->table, figure->row, key);
}

static char *joined(const char *name, const char *label, const char *detail) {
    return *detail ? xasprintf("%s %s%s", name, label, detail) : xstrdup(name);
}

static double half_width(const struct named_figure *figure, const char *low, const char *high) {
    return fabs(number(figure, high) - number(figure, low)) / 2;
}

static void read_timing(struct named_figure *figure) {
    const char *variant = text(figure, "variant"), *check = text(figure, "check");
    AUTO_FREE char *kernel = joined(text(figure, "kernel"), "", variant);
    figure->levels[0] = joined(kernel, "", text(figure, "size"));
    figure->levels[1] = joined(figure->levels[0], "block=", text(figure, "block"));
    figure->levels[2] = joined(figure->levels[1], "grid=", text(figure, "grid"));
    bool bad = same_text(check, "wrong") || same_text(check, "failed");
    figure->value = bad ? NAN : number(figure, "median_ns");
    figure->margin = fmax(half_width(figure, "ci_low_ns", "ci_high_ns"), 0);
    figure->remark = bad ? check : number(figure, "throttled") > 0 ? "throttled" : NULL;
    // These variants are the library's.
    bool on_host = same_text(variant, "host") || same_text(variant, "host region");
    figure->drift = on_host ? HOST_DRIFT : same_text(variant, "gpu region") ? 0.1 : GPU_DRIFT;
    figure->drift_floor = on_host ? 0 : GPU_DRIFT_NS;
}

static void read_probe(struct named_figure *figure) {
    const char *probe = text(figure, "probe");
    figure->levels[0] = xasprintf("%s: %s", probe, text(figure, "case"));
    figure->value = number(figure, "value");
    figure->unit = text(figure, "unit");
    bool on_host = !same_text(figure->unit, "entries") && is_one_of(probe, "queue api launch copy");
    double margin = half_width(figure, "low", "high");
    figure->margin = !isnan(margin) ? margin : on_host ? INFINITY : 0;
    figure->drift = on_host ? HOST_DRIFT : same_text(figure->unit, "entries") ? GPU_DRIFT : 0.1;
    figure->drift_floor = !on_host && same_text(figure->unit, "ns") ? GPU_DRIFT_NS : 0;
}

// One name in a trace may cover launches of many sizes. Their mean answers to all of them, where
// their median would miss a change in the few large ones.
static void read_summary(struct named_figure *figure, const char *name, const char *count,
                         double drift) {
    figure->levels[0] = xstrdup(text(figure, name));
    figure->value = number(figure, "Avg (ns)");
    figure->count = number(figure, count);
    figure->margin = fmax(2 * number(figure, "StdDev (ns)") / sqrt(figure->count), 0);
    if (figure->count < 2 && drift > TRACED_GPU_DRIFT)
        figure->margin = INFINITY;
    figure->drift = figure->count < 2 ? 2 * drift : drift;
    figure->drift_floor = GPU_DRIFT_NS;
}

static void read_kernel(struct named_figure *figure) {
    read_summary(figure, "Name", "Instances", TRACED_GPU_DRIFT);
}

static void read_copy(struct named_figure *figure) {
    read_summary(figure, "Operation", "Count", COPY_DRIFT);
}

static void read_range(struct named_figure *figure) {
    read_summary(figure, "Range", "Instances", HOST_DRIFT);
}

static void read_call(struct named_figure *figure) {
    read_summary(figure, "Name", "Num Calls", HOST_DRIFT);
    // The mean of a few calls is mostly the first one's set-up.
    figure->incidental = figure->count < 5;
    if (figure->incidental)
        figure->margin = INFINITY;
}

static const struct {
    const char *table;
    void (*read)(struct named_figure *figure);
} readers[] = {
    {"timings", read_timing},           {"probes", read_probe},
    {"cuda_gpu_kern_sum", read_kernel}, {"cuda_gpu_mem_time_sum", read_copy},
    {"nvtx_sum", read_range},           {"cuda_api_sum", read_call},
};

struct named_figure *figures_of(const struct result *result) {
    struct named_figure *figures = NULL;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const struct table *table = result_find(result, readers[i].table);
        for (size_t row = 0; table && row < table->row_count; row++) {
            struct named_figure figure = {.table = table, .row = row, .unit = "ns", .count = NAN};
            readers[i].read(&figure);
            for (int level = 1; level < NAME_LEVELS; level++)
                if (!figure.levels[level])
                    figure.levels[level] = xstrdup(figure.levels[level - 1]);
            arrput(figures, figure);
        }
    }
    return figures;
}

struct uses {
    char *key;
    int value;
};

static struct uses *count_uses(struct named_figure *figures, int level) {
    struct uses *uses = NULL;
    FOR_EACH (figure, figures) {
        int before = shget(uses, figure->levels[level]);
        shput(uses, figure->levels[level], before + 1);
    }
    return uses;
}

static void number_repeats(struct named_figure *figures) {
    struct uses *seen = NULL;
    sh_new_arena(seen);
    FOR_EACH (figure, figures) {
        int before = shget(seen, figure->name);
        shput(seen, figure->name, before + 1);
        AUTO_FREE char *plain = figure->name;
        figure->name = before ? xasprintf("%s #%d", plain, before + 1) : xstrdup(plain);
    }
    shfree(seen);
}

void figures_name(struct named_figure *figures, struct named_figure *other) {
    struct named_figure *lists[] = {figures, other};
    for (int level = 0; level < NAME_LEVELS; level++) {
        struct uses *uses[] = {count_uses(figures, level), count_uses(other, level)};
        for (int side = 0; side < 2; side++)
            FOR_EACH (figure, lists[side]) {
                char *name = figure->levels[level];
                bool unique = shget(uses[0], name) <= 1 && shget(uses[1], name) <= 1;
                if (!figure->name && (unique || level == NAME_LEVELS - 1))
                    figure->name = xstrdup(name);
            }
        shfree(uses[0]);
        shfree(uses[1]);
    }
    number_repeats(figures);
    number_repeats(other);
}

void figures_free(struct named_figure **figures) {
    FOR_EACH (figure, *figures) {
        for (int level = 0; level < NAME_LEVELS; level++)
            free(figure->levels[level]);
        free(figure->name);
    }
    arrfree(*figures);
}
