#include "report/headline.h"

#include "base/text.h"
#include "report/busy.h"
#include "table/summary.h"

#include <inttypes.h>

size_t cuda_process_count(const struct trace *trace) {
    size_t count = 0;
    FOR_EACH (process, trace->processes)
        count += process->used_cuda;
    return count;
}

char *process_title(const struct process *process) {
    if (process->rank >= 0)
        return xasprintf("rank %" PRId64 " (pid %" PRId64 ")", process->rank, process->pid);
    return xasprintf("%s (pid %" PRId64 ")", *process->name ? process->name : "process",
                     process->pid);
}

// Of a machine's GPUs, the one that did the first work.
static const char *gpu_name(const struct trace *trace) {
    if (arrlen(trace->work))
        return trace->gpus[site_of(trace, trace->work)->gpu].name;
    return arrlen(trace->gpus) ? trace->gpus[0].name : NULL;
}

void headline_context(const struct trace *trace, struct result *result) {
    struct usage usage = usage_of(trace);
    result_sign(result, "trace");
    result_set_text(result, "program", trace->program);
    result_set_text(result, "gpu", gpu_name(trace));
    result_set_text(result, "driver", trace->driver);
    result_set_text(result, "toolkit", trace->toolkit);
    result_set(result, "wall_ns", json_integer(trace->end_ns - trace->start_ns));
    result_set(result, "gpu_busy_ns", json_integer(usage.busy_ns));
    result_set(result, "kernel_ns", json_integer(usage.kernel_ns));
    result_set(result, "copy_ns", json_integer(usage.copy_ns));
}

static double percent(int64_t part, int64_t whole) {
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static void add_spread(const struct trace *trace, struct result *result) {
    AUTO_FREE struct usage *usages = usage_by_process(trace);
    ptrdiff_t least = -1, most = -1, count = 0;
    for (ptrdiff_t i = 0; i < arrlen(trace->processes); i++) {
        if (!usages[i].busy_ns)
            continue;
        least = least < 0 || usages[i].busy_ns < usages[least].busy_ns ? i : least;
        most = most < 0 || usages[i].busy_ns >= usages[most].busy_ns ? i : most;
        count++;
    }
    if (count < 2)
        return;
    AUTO_FREE char *lightest = process_title(&trace->processes[least]);
    AUTO_FREE char *heaviest = process_title(&trace->processes[most]);
    summary_add(result, "Across %td processes, GPU time spreads from %s in %s to %s in %s: %.2f×.",
                count, format_ns((double)usages[least].busy_ns).text, lightest,
                format_ns((double)usages[most].busy_ns).text, heaviest,
                (double)usages[most].busy_ns / (double)usages[least].busy_ns);
}

static void add_usage(const struct usage *usage, int64_t wall_ns, struct result *result) {
    int64_t sum_ns = usage->kernel_ns + usage->copy_ns, busy_ns = usage->busy_ns / usage->gpus;
    AUTO_FREE char *subject =
        usage->gpus > 1 ? xasprintf("Each of %d GPUs was", usage->gpus) : xstrdup("The GPU was");
    summary_add(result,
                "%s busy for %s%s (%.1f%%). Kernels: %s, taking %s (%.1f%%). Copies and memsets: "
                "%s, taking %s (%.1f%%).",
                subject, format_ns((double)busy_ns).text, usage->gpus > 1 ? " on average" : "",
                percent(busy_ns, wall_ns), format_count(usage->kernels).text,
                format_ns((double)usage->kernel_ns).text, percent(usage->kernel_ns, sum_ns),
                format_count(usage->copies).text, format_ns((double)usage->copy_ns).text,
                percent(usage->copy_ns, sum_ns));
}

// The context is made inside whichever call first needs it, which people then take for a slow call.
static const struct span *starting_call(const struct trace *trace) {
    if (trace->windowed || trace->sparse || cuda_process_count(trace) != 1)
        return NULL;
    FOR_EACH (call, trace->calls) {
        if (arrlen(trace->work) && call->start_ns > trace->work[0].start_ns)
            break;
        if (duration_ns(call) >= 20 * MILLISECOND_NS)
            return site_of(trace, call)->kind == SITE_RUNTIME_CALL ? call : NULL;
    }
    return NULL;
}

void headline_build(const struct trace *trace, struct result *result) {
    struct usage usage = usage_of(trace);
    const char *gpu = gpu_name(trace);
    int64_t wall_ns = trace->end_ns - trace->start_ns;
    const struct span *start = starting_call(trace);
    AUTO_FREE char *starting =
        start ? xasprintf(" Starting CUDA made a %s take %s.", label_of(trace, start),
                          format_ns((double)duration_ns(start)).text)
              : NULL;
    summary_add(result, "%s: %s of wall time%s%s%s.%s",
                trace->program ? trace->program : "The program", format_ns((double)wall_ns).text,
                trace->windowed ? " in the window" : "", gpu ? " on " : "", gpu ? gpu : "",
                starting ? starting : "");
    if (usage.gpus)
        add_usage(&usage, wall_ns, result);
    else
        summary_add(result, "%s",
                    cuda_process_count(trace) ? "No GPU work was recorded."
                                              : "It never called CUDA.");
    add_spread(trace, result);
}
