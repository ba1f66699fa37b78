#include "compare/figures.h"

#include "base/containers.h"
#include "table/terms.h"

#include <math.h>

// The GPU repeats itself well, though its buffers land elsewhere each time. The host depends on its
// cores, its clocks and its other work. docs/compare.md lists these figures for users.
static const double kernel_drift = 0.0125;
static const double queue_depth_drift = 0.0125;
static const double traced_kernel_drift = 0.03;
static const double gpu_region_drift = 0.1;
static const double gpu_probe_drift = 0.1;

// The mean of fewer calls than this is mostly the first one's set-up.
enum { MIN_CALLS = 5 };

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

static struct drift drift_of_timing(enum timed_code code) {
    if (code == TIMED_HOST_CODE)
        return (struct drift){.fraction = HOST_DRIFT};
    if (code == TIMED_GPU_REGION)
        return (struct drift){.fraction = gpu_region_drift, .floor = DRIFT_FLOOR_NS};
    return (struct drift){.fraction = kernel_drift, .floor = DRIFT_FLOOR_NS};
}

static void read_timing(struct named_figure *figure) {
    AUTO_FREE char *kernel = joined(text(figure, "kernel"), "", text(figure, "variant"));
    figure->levels[0] = joined(kernel, "", text(figure, "size"));
    figure->levels[1] = joined(figure->levels[0], "block=", text(figure, "block"));
    figure->levels[2] = joined(figure->levels[1], "grid=", text(figure, "grid"));

    figure->broken = timings_row_is_broken(figure->table, figure->row);
    figure->value = figure->broken ? NAN : number(figure, "median_ns");
    figure->margin = fmax(half_width(figure, "ci_low_ns", "ci_high_ns"), 0);
    figure->drift = drift_of_timing(timings_row_code(figure->table, figure->row));
    figure->drift.own = fmax(number(figure, "drift_ns"), 0);
    figure->clock_khz = fmax(number(figure, "clock_khz"), 0);

    if (figure->broken)
        figure->remark = text(figure, "check");
    else if (number(figure, "throttled") > 0)
        figure->remark = "throttled";
}

static void read_probe(struct named_figure *figure) {
    figure->levels[0] = xasprintf("%s: %s", text(figure, "probe"), text(figure, "case"));
    figure->value = number(figure, "value");
    figure->unit = text(figure, "unit");

    // A row without an interval is a single sample. That says little only of the host.
    double margin_of_one_sample = 0;
    enum quantity quantity = quantity_of(figure->unit);
    if (quantity == QUANTITY_ENTRIES) {
        figure->drift.fraction = queue_depth_drift;
    } else if (probes_row_depends_on_host(figure->table, figure->row)) {
        figure->drift.fraction = HOST_DRIFT;
        margin_of_one_sample = INFINITY;
    } else {
        figure->drift.fraction = gpu_probe_drift;
        figure->drift.floor = quantity == QUANTITY_NS ? DRIFT_FLOOR_NS : 0;
    }

    double margin = half_width(figure, "low", "high");
    figure->margin = isnan(margin) ? margin_of_one_sample : margin;
}

// One name in a trace may cover launches of many sizes. Their mean answers to all of them, where
// their median would miss a change in the few large ones. The margin is two standard errors.
static void read_summary(struct named_figure *figure, const char *name_key, const char *count_key,
                         double drift) {
    figure->levels[0] = xstrdup(text(figure, name_key));
    figure->value = number(figure, "Avg (ns)");
    figure->count = number(figure, count_key);
    figure->margin = fmax(2 * number(figure, "StdDev (ns)") / sqrt(figure->count), 0);
    figure->drift = (struct drift){.fraction = drift, .floor = DRIFT_FLOOR_NS};
    if (figure->count < 2)
        figure->drift.fraction *= 2;
}

// Only a kernel is steady enough to be judged by a single run.
static void read_kernel(struct named_figure *figure) {
    read_summary(figure, "Name", "Instances", traced_kernel_drift);
}

static void read_copy(struct named_figure *figure) {
    read_summary(figure, "Operation", "Count", TRACED_COPY_DRIFT);
    if (figure->count < 2)
        figure->margin = INFINITY;
}

static void read_range(struct named_figure *figure) {
    read_summary(figure, "Range", "Instances", HOST_DRIFT);
    if (figure->count < 2)
        figure->margin = INFINITY;
}

static void read_call(struct named_figure *figure) {
    read_summary(figure, "Name", "Num Calls", HOST_DRIFT);
    if (figure->count < MIN_CALLS) {
        figure->incidental = true;
        figure->margin = INFINITY;
    }
}

static const struct {
    const char *table;
    enum figure_origin origin;
    void (*read)(struct named_figure *figure);
} readers[] = {
    {"timings", FROM_TIMINGS, read_timing},
    {"probes", FROM_PROBES, read_probe},
    {"cuda_gpu_kern_sum", FROM_TRACE, read_kernel},
    {"cuda_gpu_mem_time_sum", FROM_TRACE, read_copy},
    {"nvtx_sum", FROM_TRACE, read_range},
    {"cuda_api_sum", FROM_TRACE, read_call},
};

struct named_figure *figures_of(const struct result *result) {
    struct named_figure *figures = NULL;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const struct table *table = result_find(result, readers[i].table);
        for (size_t row = 0; table && row < table->row_count; row++) {
            struct named_figure figure = {
                .origin = readers[i].origin,
                .table = table,
                .row = row,
                .unit = TERM_UNIT_NS,
                .count = NAN,
            };
            readers[i].read(&figure);

            for (int level = 1; level < NAME_LEVELS; level++)
                if (!figure.levels[level])
                    figure.levels[level] = xstrdup(figure.levels[level - 1]);
            arrput(figures, figure);
        }
    }
    return figures;
}

struct name_count {
    char *key;
    int value;
};

static struct name_count *count_uses(struct named_figure *figures, int level) {
    struct name_count *uses = NULL;
    FOR_EACH (figure, figures) {
        int before = shget(uses, figure->levels[level]);
        shput(uses, figure->levels[level], before + 1);
    }
    return uses;
}

// The second figure of one name becomes "name #2", so that repeats pair up in order.
static void number_repeats(struct named_figure *figures) {
    struct name_count *seen = NULL;
    sh_new_arena(seen);
    FOR_EACH (figure, figures) {
        int before = shget(seen, figure->name);
        shput(seen, figure->name, before + 1);
        if (before) {
            AUTO_FREE char *plain = figure->name;
            figure->name = xasprintf("%s #%d", plain, before + 1);
        }
    }
    shfree(seen);
}

// Level by level, each figure takes the first name that neither list uses twice. Both lists are
// counted, or a figure and its twin could end up with different names.
void figures_name(struct named_figure *figures, struct named_figure *other) {
    struct named_figure *lists[] = {figures, other};
    for (int level = 0; level < NAME_LEVELS; level++) {
        struct name_count *uses[] = {count_uses(figures, level), count_uses(other, level)};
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
