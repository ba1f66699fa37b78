// Kernels that take long on too few blocks to give every SM one, with nothing running beside them.
#include "base/shape.h"
#include "base/text.h"
#include "report/report.h"
#include "trace/stacks.h"

#include <math.h>

enum { LONG_NS = 10000, MIN_PERCENT = 10, SHORTEST_KERNEL_NS = 2000 };

static double product(const uint32_t size[3]) {
    return (double)size[0] * size[1] * size[2];
}

static bool is_good_part(int64_t part_ns, const struct span *span) {
    return 4 * part_ns > duration_ns(span);
}

// For each of trace->work, whether another kernel shared its GPU for a good part of its time, or
// it waited for managed memory. Each is compared only with the kernel that has the latest end so
// far on its GPU, which keeps the search linear.
static bool *find_overlaps(const struct trace *trace) {
    bool *overlaps = XCNEWVEC(bool, arrlenu(trace->work));
    AUTO_FREE const struct span **running = XCNEWVEC(const struct span *, arrlenu(trace->gpus));
    FOR_EACH (work, trace->work) {
        const struct site *site = site_of(trace, work);
        const struct span *other = running[site->gpu];
        if (site->kind != SITE_KERNEL) {
            if (other && other->end_ns > work->start_ns && site_is_migration(site))
                overlaps[other - trace->work] = true;
            continue;
        }

        if (other) {
            int64_t shared_ns = MIN(other->end_ns, work->end_ns) - work->start_ns;
            if (is_good_part(shared_ns, work))
                overlaps[work - trace->work] = true;
            if (is_good_part(shared_ns, other))
                overlaps[other - trace->work] = true;
        }
        if (!other || work->end_ns > other->end_ns)
            running[site->gpu] = work;
    }
    return overlaps;
}

// A green context has only some of the SMs.
static bool is_small(const struct run *run, const struct span *work) {
    const struct site *site = site_of(run->trace, work);
    double blocks = product(site->grid);
    return duration_ns(work) >= LONG_NS && !site->green_context && blocks > 0 &&
           2 * blocks <= run->trace->gpus[site->gpu].sm_count;
}

struct small_kernel {
    uint32_t key; // its label
    int64_t total_ns;
    const struct span *longest;
    struct lag_edit *edits;
};

// The same work is spread over all SMs. If an SM has room for more threads than the one block that
// it had, those also hide each other's waits. That gains between nothing and their number, and its
// root is taken.
static double speed_up_of(const struct run *run, const struct site *site) {
    enum { THREADS_IN_SM = 2048, SHARED_BYTES_IN_SM = 100 << 10 };
    double threads = product(site->block), blocks = 1;
    double shared_bytes = (double)site->static_shared_bytes + site->dynamic_shared_bytes;
    if (threads && site->registers)
        blocks = fmin(fmin(THREADS_IN_SM, (double)SM_REGISTERS / site->registers) / threads,
                      SHARED_BYTES_IN_SM / fmax(shared_bytes, 1));
    return run->trace->gpus[site->gpu].sm_count / product(site->grid) *
           sqrt(fmax(floor(blocks), 1));
}

static void add_launch(const struct run *run, const struct edge *edge,
                       struct small_kernel **kernels) {
    const struct site *site = site_of(run->trace, edge->span);
    if (hmgeti(*kernels, site->label) < 0)
        hmputs(*kernels, ((struct small_kernel){.key = site->label, .longest = edge->span}));

    struct small_kernel *kernel = hmgetp(*kernels, site->label);
    kernel->total_ns += edge->lag_ns;
    if (edge->lag_ns > duration_ns(kernel->longest))
        kernel->longest = edge->span;

    shorten(&kernel->edits, run, edge,
            SHORTEST_KERNEL_NS +
                (int64_t)((double)(edge->lag_ns - SHORTEST_KERNEL_NS) / speed_up_of(run, site)));
}

// The user cannot change the grid of one of PyTorch's own operators. The caller frees the text.
static char *fix_for(const struct trace *trace, const struct span *work) {
    const char *name = trace_string(trace, span_operator(trace, work));
    if (starts_with(name, "aten::"))
        return xasprintf("%s chooses that grid from its tensors' shapes: try other shapes or "
                         "another layout, or let torch.compile replace it.",
                         name);
    return xstrdup("Launch a few blocks for each SM; `gpulap tune` finds the best grid.");
}

static void report(const struct run *run, const struct small_kernel *kernel, struct advice **list) {
    const struct site *site = site_of(run->trace, kernel->longest);
    int sms = run->trace->gpus[site->gpu].sm_count;
    double blocks = product(site->grid), total_ns = (double)scaled_up(run, kernel->total_ns);
    struct advice advice = {.rule = "small-grid",
                            .cost_ns = (int64_t)(total_ns * (1 - blocks / sms)),
                            .edits = kernel->edits};
    AUTO_FREE char *fix = fix_for(run->trace, kernel->longest);
    advise(list, advice, label_of(run->trace, kernel->longest),
           "It ran for %s on %.0f block%s of %.0f thread%s, which leaves %.0f of the GPU's %d SMs "
           "idle. %s",
           format_ns(total_ns).text, blocks, plural((int64_t)blocks), product(site->block),
           plural((int64_t)product(site->block)), sms - blocks, sms, fix);
}

void small_grid_rule(const struct run *run, struct advice **list) {
    AUTO_FREE bool *overlaps = NULL;
    struct small_kernel *kernels = NULL;
    int64_t kernel_ns = 0;
    FOR_EACH (edge, run->graph.edges) {
        if (!is_judged_compute(run, edge))
            continue;
        kernel_ns += edge->lag_ns;
        if (!is_small(run, edge->span))
            continue;

        if (!overlaps)
            overlaps = find_overlaps(run->trace);
        if (!overlaps[edge->span - run->trace->work])
            add_launch(run, edge, &kernels);
    }

    for (ptrdiff_t i = 0; i < hmlen(kernels); i++) {
        if (kernels[i].total_ns >= kernel_ns / 100 * MIN_PERCENT)
            report(run, &kernels[i], list);
        else
            arrfree(kernels[i].edits);
    }
    hmfree(kernels);
}
