#include "compare/like_with_like.h"

#include "base/containers.h"
#include "trace/calls.h"

#include <math.h>

enum { BASE, NEW, SIDES };

struct row_by_name {
    char *key;
    size_t value;
};

static bool is_from(const struct named_figure *figure, const char *table) {
    return figure->table && same_text(figure->table->spec->name, table);
}

static char *shape_name(const struct table *shapes, size_t row) {
    return concat(table_text(shapes, row, "GridXYZ"), "/", table_text(shapes, row, "BlockXYZ"), "/",
                  table_text(shapes, row, "Name"), NULL);
}

// Sums over the shapes that both runs have.
struct shared_shapes {
    const char *key; // the kernel's name
    double launches;
    double total_ns[SIDES], variance[SIDES];
    bool has_others;
};

static struct shared_shapes *sums_for(struct shared_shapes **kernels, const struct table *shapes,
                                      size_t row) {
    const char *name = table_text(shapes, row, "Name");
    if (shgeti(*kernels, name) < 0)
        shputs(*kernels, (struct shared_shapes){.key = name});
    return shgetp(*kernels, name);
}

static void add_shape(struct shared_shapes *sums, const struct table *const shapes[SIDES],
                      const size_t rows[SIDES]) {
    double weight = table_number(shapes[NEW], rows[NEW], "Instances");
    sums->launches += weight;
    for (int side = 0; side < SIDES; side++) {
        double deviation = weight * table_number(shapes[side], rows[side], "StdDev (ns)");
        sums->total_ns[side] += weight * table_number(shapes[side], rows[side], "Avg (ns)");
        sums->variance[side] +=
            deviation * deviation / table_number(shapes[side], rows[side], "Instances");
    }
}

static struct shared_shapes *shared_shapes_of(const struct table *const shapes[SIDES]) {
    struct row_by_name *unpaired = NULL;
    sh_new_strdup(unpaired);
    for (size_t row = 0; row < shapes[BASE]->row_count; row++) {
        AUTO_FREE char *name = shape_name(shapes[BASE], row);
        shput(unpaired, name, row);
    }

    struct shared_shapes *kernels = NULL;
    for (size_t row = 0; row < shapes[NEW]->row_count; row++) {
        AUTO_FREE char *name = shape_name(shapes[NEW], row);
        struct shared_shapes *sums = sums_for(&kernels, shapes[NEW], row);
        if (shgeti(unpaired, name) < 0) {
            sums->has_others = true;
            continue;
        }
        add_shape(sums, shapes, (size_t[]){shget(unpaired, name), row});
        (void)shdel(unpaired, name);
    }

    for (ptrdiff_t i = 0; i < shlen(unpaired); i++)
        sums_for(&kernels, shapes[BASE], unpaired[i].value)->has_others = true;
    shfree(unpaired);
    return kernels;
}

static void weigh_shapes(const struct result *const results[SIDES],
                         struct named_figure *const figures[SIDES]) {
    const struct table *shapes[] = {result_find(results[BASE], "cuda_gpu_kern_gb_sum"),
                                    result_find(results[NEW], "cuda_gpu_kern_gb_sum")};
    if (!shapes[BASE] || !shapes[NEW])
        return;

    struct shared_shapes *kernels = shared_shapes_of(shapes);
    for (int side = 0; side < SIDES; side++) {
        FOR_EACH (figure, figures[side]) {
            if (!is_from(figure, "cuda_gpu_kern_sum") || shgeti(kernels, figure->levels[0]) < 0)
                continue;

            const struct shared_shapes *sums = shgetp(kernels, figure->levels[0]);
            if (sums->has_others)
                figure->basis =
                    sums->launches > 0 ? "in the shapes that both have" : "other shapes";
            if (sums->launches > 0) {
                figure->value = sums->total_ns[side] / sums->launches;
                figure->margin = 2 * sqrt(sums->variance[side]) / sums->launches;
            }
        }
    }
    shfree(kernels);
}

static void extend_ranges(const struct table *projections, struct named_figure *figures) {
    struct row_by_name *rows = NULL;
    for (size_t row = 0; row < projections->row_count; row++)
        shput(rows, table_text(projections, row, "Range"), row);

    FOR_EACH (figure, figures) {
        if (!is_from(figure, "nvtx_sum") || shgeti(rows, figure->levels[0]) < 0)
            continue;

        size_t row = shget(rows, figure->levels[0]);
        double count = table_number(projections, row, "Range Instances");
        double mean_ns = table_number(projections, row, "Total Proj Time (ns)") / figure->count;
        if (mean_ns > figure->value) {
            figure->value = mean_ns;
            if (count > 1)
                figure->margin =
                    2 * table_number(projections, row, "Proj StdDev (ns)") / sqrt(count);
        }
    }
    shfree(rows);
}

static void doubt_waits(struct named_figure *figures) {
    FOR_EACH (figure, figures) {
        const char *name = figure->levels[0];
        if (is_from(figure, "cuda_api_sum") && call_traits(name) & CALL_MAY_WAIT) {
            figure->margin = INFINITY;
            figure->basis = "may wait for the GPU";
        }
    }
}

void figures_make_alike(const struct result *baseline, const struct result *current,
                        struct named_figure *before, struct named_figure *after) {
    doubt_waits(after);
    weigh_shapes((const struct result *[]){baseline, current},
                 (struct named_figure *[]){before, after});

    const struct table *projections[] = {result_find(baseline, "nvtx_gpu_proj_sum"),
                                         result_find(current, "nvtx_gpu_proj_sum")};
    if (projections[BASE] && projections[NEW]) {
        extend_ranges(projections[BASE], before);
        extend_ranges(projections[NEW], after);
    }
}
