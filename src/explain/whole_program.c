#include "explain/whole_program.h"

#include "base/containers.h"
#include "base/names.h"
#include "explain/libraries.h"
#include "table/findings.h"
#include "table/summary.h"
#include "table/terms.h"
#include "worker/worker.h"

#include <math.h>

enum { NAME_WIDTH = 60, MAX_QUOTED_VERDICTS = 3 };
static const int64_t USUAL_BUDGET_A_KERNEL_NS = 2 * SECOND_NS;
// Advice is left out if it saves less than this share of its kernel's time, or of all kernels'.
static const double MIN_KERNEL_SHARE = 0.03, MIN_PROGRAM_SHARE = 0.005;
// A measured shape replaces a prediction about the shape if it gains this much of it.
static const double REPLACING_SHARE = 0.5;
// A library's kernel that reaches this share of the arithmetic's peak is a product or a
// convolution.
static const double PRODUCT_OF_PEAK = 0.2;

// Causes that lie in how a kernel is launched, and so may not hold for its other launches.
#define SHAPE_CAUSES "small-blocks small-grid tail"
#define LAUNCH_CAUSES SHAPE_CAUSES " imbalance launch"
// Checks that no caller can act on. Libraries also set them off on purpose, as when they read ahead
// in shared memory and drop the value.
#define OWN_FLAWS "shared-uninitialised shared-race nondeterministic"

struct busy_kernel {
    const struct entry *entry;
    const char *name;    // as the tables have it
    const char *library; // or NULL
    double median_ns;
    struct program_use use;
    const struct table *explanations;
    size_t row;                        // its own, there
    const struct shape_search *search; // NULL if no other shape was tried
    bool advised;
};

struct program {
    struct busy_kernel *kernels; // stb_ds array, the busiest first
    double total_ns;             // of all the kernels that it launched
};

// A program that is killed does not tell its kernels' times. Then their replays stand in.
static struct program list_kernels(const struct subject *subject, const struct entry_time *times,
                                   const struct table *explanations) {
    struct program program = {.total_ns = subject->kernels_ns};
    FOR_EACH (time, times) {
        const struct entry *entry = &subject->entries[time->entry];
        struct busy_kernel kernel = {.entry = entry,
                                     .name = time->kernel,
                                     .library = library_of(entry),
                                     .median_ns = time->median_ns,
                                     .use = entry->use,
                                     .explanations = explanations,
                                     .row = (size_t)(time - times)};
        if (!kernel.use.total_ns) {
            kernel.use.total_ns = time->median_ns * (double)kernel.use.launches;
            program.total_ns += kernel.use.total_ns;
        }
        if (!(kernel.use.alike_share > 0))
            kernel.use.alike_share = 1;
        arrput(program.kernels, kernel);
    }
    return program;
}

// Other shapes

// Checking and timing one shape takes about ten launches.
static bool fits_usual_budget(const struct busy_kernel *kernel) {
    enum { LAUNCHES_A_SHAPE = 10 };
    return LAUNCHES_A_SHAPE * kernel->median_ns < (double)USUAL_BUDGET_A_KERNEL_NS;
}

static void try_shapes(const struct subject *subject, const struct whole_program_options *options,
                       struct program *program, struct shape_search **searches,
                       struct result *result) {
    AUTO_ARRAY struct busy_kernel **tried = NULL;
    AUTO_ARRAY struct entry *entries = NULL;
    FOR_EACH (kernel, program->kernels) {
        if (kernel->library)
            continue;
        if (options->budget_ns < 0 && !fits_usual_budget(kernel)) {
            AUTO_FREE char *name = name_shorten(kernel->name, NAME_WIDTH);
            summary_add(result,
                        "%s takes too long for a quick search of shapes: use `gpulap tune`.", name);
            continue;
        }

        arrput(tried, kernel);
        arrput(entries, *kernel->entry);
        arrlast(entries).problem = arrlenu(entries) - 1;
    }
    if (!entries || !options->budget_ns || worker_interrupted())
        return;

    struct subject own = *subject;
    own.entries = entries;
    struct session_options tuning = {.tuning = true,
                                     .cache = (int)options->cache,
                                     .budget_ns = options->budget_ns,
                                     .show_progress = options->show_progress};
    if (tuning.budget_ns < 0)
        tuning.budget_ns = USUAL_BUDGET_A_KERNEL_NS * arrlen(entries);
    if (session_search_shapes(&own, &tuning, searches) && !worker_interrupted())
        summary_add(result, "Other shapes could not be tried: %s.", failure_message());
    FOR_EACH (search, *searches)
        tried[search->problem]->search = search;
}

static double shape_gain(const struct busy_kernel *kernel) {
    const struct shape_search *search = kernel->search;
    double gain = search && search->advice ? 1 - search->best_ns / search->original_ns : 0;
    return gain >= MIN_KERNEL_SHARE ? gain : 0;
}

// The list

static void add_advice(const struct program *program, struct finding finding, double saving_ns,
                       struct table *list) {
    finding.saving_ns = finding.cost_ns = llround(saving_ns);
    finding.whole_ns = llround(program->total_ns);
    findings_add_row(list, &finding);
}

// `gain` is the share of a launch's time that the advice saves.
static void advise(const struct program *program, struct busy_kernel *kernel,
                   struct finding finding, double gain, struct table *list) {
    bool by_launch = is_one_of(finding.rule, LAUNCH_CAUSES " launch-shape");
    double saving_ns = gain * kernel->use.total_ns * (by_launch ? kernel->use.alike_share : 1);
    if (saving_ns < MIN_PROGRAM_SHARE * program->total_ns)
        return;

    finding.subject = kernel->name;
    add_advice(program, finding, saving_ns, list);
    kernel->advised = true;
}

static void advise_on_shape(const struct program *program, struct busy_kernel *kernel,
                            struct finding finding, double gain, struct table *list) {
    if (shape_gain(kernel) >= REPLACING_SHARE * gain)
        return;

    bool tried = kernel->search && kernel->search->tried > 1;
    AUTO_FREE char *message = concat(
        finding.message,
        tried ? " No launch that was tried gained that, so its code has to change too." : "", NULL);
    finding.message = message;
    advise(program, kernel, finding, gain, list);
}

static void advise_caller(const struct program *program, struct busy_kernel *kernel,
                          const char *rule, double gain, struct table *list) {
    if (!library_advice(rule))
        return;
    AUTO_FREE char *message =
        xasprintf("This kernel of %s %s `gpulap trace` shows the lines that call it.",
                  kernel->library, library_advice(rule));
    advise(program, kernel, (struct finding){.rule = rule, .message = message}, gain, list);
}

static bool is_single_precision_product(const struct busy_kernel *kernel) {
    const struct table *table = kernel->explanations;
    return kernel->library && is_one_of(kernel->library, "cuBLAS cuDNN") &&
           same_text(table_text(table, kernel->row, "precision"), "fp32") &&
           table_number(table, kernel->row, "arithmetic_of_peak") >= PRODUCT_OF_PEAK;
}

// One setting changes them all, so they share a finding.
static void advise_tensor_cores(const struct program *program, struct table *list) {
    struct finding finding = {.rule = "no-tensor-cores"};
    double products_ns = 0;
    int64_t count = 0;
    FOR_EACH (kernel, program->kernels) {
        if (!is_single_precision_product(kernel))
            continue;
        if (!count++)
            finding.subject = kernel->name;
        products_ns += kernel->use.total_ns;
        kernel->advised = true;
    }
    if (!count)
        return;

    AUTO_FREE char *message = xasprintf(
        "Matrix products take %s in %d kernel%s, in full single precision and without tensor "
        "cores. If three decimal digits are enough for their inputs, allow TF32 or use a 16-bit "
        "type: in PyTorch, torch.set_float32_matmul_precision(\"high\") or autocast. The saving "
        "assumes only twice the speed; `gpulap trace` predicts it for this GPU.",
        format_ns(products_ns).text, (int)count, plural(count));
    finding.message = message;
    add_advice(program, finding, products_ns / 2, list);
}

static struct busy_kernel *kernel_named(const struct program *program, const char *name) {
    FOR_EACH (kernel, program->kernels)
        if (same_text(kernel->name, name))
            return kernel;
    return NULL;
}

// Findings of other kinds, such as a race, stay as they are.
static void rescale_findings(const struct program *program, const struct table *findings,
                             struct table *list) {
    for (size_t row = 0; row < findings->row_count; row++) {
        struct busy_kernel *kernel = kernel_named(program, table_text(findings, row, "subject"));
        double gain = table_number(findings, row, "saving_share");
        if (kernel && kernel->library && is_one_of(table_text(findings, row, "rule"), OWN_FLAWS))
            continue;
        if (!kernel || isnan(gain)) {
            struct cell cells[MAX_COLUMNS];
            table_get_row(findings, row, cells);
            table_add_row(list, cells);
            continue;
        }

        double line = table_number(findings, row, "line");
        struct finding finding = {.rule = table_text(findings, row, "rule"),
                                  .message = table_text(findings, row, "message"),
                                  .file = table_get(findings, row, "file").text,
                                  .line = isnan(line) ? 0 : (int64_t)line};
        if (kernel->library)
            advise_caller(program, kernel, finding.rule, gain, list);
        else if (is_one_of(finding.rule, SHAPE_CAUSES))
            advise_on_shape(program, kernel, finding, gain, list);
        else
            advise(program, kernel, finding, gain, list);
    }
}

static void rewrite_findings(const struct program *program, struct result *result) {
    struct table *findings = result_table(result, &findings_spec);
    struct table list = {.spec = &findings_spec};
    rescale_findings(program, findings, &list);
    FOR_EACH (kernel, program->kernels)
        if (shape_gain(kernel))
            advise(program, kernel,
                   (struct finding){.rule = "launch-shape", .message = kernel->search->advice},
                   shape_gain(kernel), &list);

    advise_tensor_cores(program, &list);

    findings_sort(&list);
    table_clear(findings);
    *findings = list;
}

// The kernels

static void add_kernel(const struct program *program, const struct busy_kernel *kernel,
                       struct result *result) {
    table_add_row(result_table(result, &busiest_spec),
                  (struct cell[]){
                      text_cell(kernel->name),
                      integer_cell(kernel->use.launches),
                      integer_cell(llround(kernel->use.total_ns)),
                      real_cell(kernel->use.total_ns / program->total_ns),
                      table_get(kernel->explanations, kernel->row, "cause"),
                      table_get(kernel->explanations, kernel->row, "of_limit"),
                      kernel->search ? integer_cell((int64_t)kernel->search->tried) : null_cell(),
                      text_cell(kernel->library),
                  });
}

// Of a library's kernel, only what its caller can change is worth saying.
static void quote_verdict(const struct busy_kernel *kernel, struct result *result) {
    AUTO_FREE char *name = name_shorten(kernel->name, NAME_WIDTH);
    const char *advice = library_advice(table_text(kernel->explanations, kernel->row, "cause"));
    if (!kernel->library)
        summary_add(result, "%s: %s", name,
                    table_text(kernel->explanations, kernel->row, "verdict"));
    else if (advice)
        summary_add(result, "%s, of %s, %s", name, kernel->library, advice);
}

// A kernel that has no finding may be as good as it gets, which is worth knowing of the busiest.
static void describe_kernels(const struct program *program, struct result *result) {
    size_t quoted = 0;
    FOR_EACH (kernel, program->kernels) {
        add_kernel(program, kernel, result);
        if (!kernel->advised && quoted++ < MAX_QUOTED_VERDICTS)
            quote_verdict(kernel, result);
    }
}

// The list does not show the timings, so this says what is amiss in them.
static void remark_on_timings(struct result *result) {
    const struct table *timings = result_table(result, &timings_spec);
    bool throttled = false;
    for (size_t row = 0; row < timings->row_count; row++) {
        AUTO_FREE char *name = name_shorten(table_text(timings, row, "kernel"), NAME_WIDTH);
        if (timings_row_is_broken(timings, row))
            summary_add(result, "%s is among the busiest, but is left out: %s.", name,
                        table_text(timings, row, "reason"));
        throttled |= table_number(timings, row, "throttled") > 0;
    }
    if (throttled)
        summary_add(result,
                    "The GPU was throttled, so the times and the advice may not hold at its "
                    "usual clocks.");
}

static void summarise(const struct subject *subject, const struct program *program,
                      struct result *result) {
    double explained_ns = 0;
    FOR_EACH (kernel, program->kernels)
        explained_ns += kernel->use.total_ns;
    summary_add(result,
                "The program's %zu kernel%s ran for %s in all. The list covers %.0f%% of that, "
                "and each saving is for the whole run. -k NAME shows a kernel line by line.",
                subject->kernel_count, plural((int64_t)subject->kernel_count),
                format_ns(program->total_ns).text, 100 * explained_ns / program->total_ns);
    result_set(result, "kernels_ns", json_integer(llround(program->total_ns)));
}

void whole_program_rank(const struct subject *subject, const struct entry_time *times,
                        const struct whole_program_options *options, struct result *result) {
    struct program program = list_kernels(subject, times, result_table(result, &explanations_spec));
    __attribute__((cleanup(shape_searches_clear))) struct shape_search *searches = NULL;
    result_table(result, &busiest_spec);
    remark_on_timings(result);
    if (!program.kernels)
        return;

    try_shapes(subject, options, &program, &searches, result);
    rewrite_findings(&program, result);
    summarise(subject, &program, result);
    describe_kernels(&program, result);
    arrfree(program.kernels);
}
