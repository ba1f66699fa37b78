#include "report/headline.h"

#include "base/text.h"
#include "report/busy.h"
#include "report/graph_notes.h"
#include "report/memory_use.h"
#include "report/missing_lines.h"
#include "report/opening.h"
#include "table/summary.h"

#include <inttypes.h>

// A Python program goes by its script, which is the outermost of the user's frames.
const char *program_title(const struct trace *trace) {
    FOR_EACH (frame, trace->frames) {
        if (frame->kind == FRAME_USER && !trace->frames[frame->parent].user_frame &&
            same_text(trace_string(trace, frame->function), "<module>") &&
            ends_with(trace_string(trace, frame->file), ".py"))
            return trace_string(trace, frame->file);
    }
    if (!trace->program)
        return "The program";

    // The command may be a shell or a launcher.
    const char *name =
        arrlen(trace->work) ? trace->processes[site_of(trace, trace->work)->process].name : "";
    return *name ? name : trace->program;
}

size_t cuda_process_count(const struct trace *trace) {
    size_t count = 0;
    FOR_EACH (process, trace->processes)
        if (process->used_cuda)
            count++;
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

void headline_context(const struct run *run, struct result *result) {
    const struct trace *trace = run->trace;
    result_sign(result, "trace");
    result_set_text(result, "program", trace->program);
    result_set_text(result, "gpu", gpu_name(trace));
    result_set_text(result, "driver", trace->driver);
    result_set_text(result, "toolkit", trace->toolkit);

    result_set(result, "wall_ns", json_integer(trace->end_ns - trace->start_ns));
    result_set(result, "gpu_busy_ns", json_integer(run->whole->usage.busy_ns));
    result_set(result, "kernel_ns", json_integer(run->whole->usage.kernel_ns));
    result_set(result, "copy_ns", json_integer(run->whole->usage.copy_ns));
    result_set(result, "active_ns", json_integer(length_ns(run->active)));
    opening_context(run, result);
    memory_context(trace, result);
    graph_context(&run->whole->usage, result);
}

static double percent(int64_t part, int64_t whole) {
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

// How unevenly the processes of a job kept their GPUs busy.
static void add_spread(const struct run *run, struct result *result) {
    const struct trace *trace = run->trace;
    const struct gpu_usage *usages = run->process_usages;
    ptrdiff_t idlest = -1, busiest = -1, count = 0;
    for (ptrdiff_t i = 0; i < arrlen(usages); i++) {
        if (!usages[i].busy_ns)
            continue;
        if (idlest < 0 || usages[i].busy_ns < usages[idlest].busy_ns)
            idlest = i;
        if (busiest < 0 || usages[i].busy_ns >= usages[busiest].busy_ns)
            busiest = i;
        count++;
    }
    if (count < 2)
        return;

    AUTO_FREE char *lightest = process_title(&trace->processes[idlest]);
    AUTO_FREE char *heaviest = process_title(&trace->processes[busiest]);
    summary_add(result, "Across %td processes, GPU time spreads from %s in %s to %s in %s: %.2f×.",
                count, format_ns((double)usages[idlest].busy_ns).text, lightest,
                format_ns((double)usages[busiest].busy_ns).text, heaviest,
                (double)usages[busiest].busy_ns / (double)usages[idlest].busy_ns);
}

static void add_usage(const struct gpu_usage *usage, int64_t wall_ns, struct result *result) {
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

const struct span *starting_call(const struct trace *trace) {
    const int64_t min_start_ns = 20 * MILLISECOND_NS;
    if (trace->windowed || trace->sparse || cuda_process_count(trace) != 1)
        return NULL;

    FOR_EACH (call, trace->calls) {
        if (arrlen(trace->work) && call->start_ns > trace->work[0].start_ns)
            break;
        if (duration_ns(call) >= min_start_ns)
            return site_of(trace, call)->kind == SITE_RUNTIME_CALL ? call : NULL;
    }
    return NULL;
}

static void add_wall_time(const struct trace *trace, const char *subject, struct result *result) {
    const char *window = trace->windowed ? " in the window" : "";
    const char *gpu = gpu_name(trace);
    AUTO_FREE char *place = gpu ? concat(" on ", gpu, NULL) : xstrdup("");

    const struct span *start = starting_call(trace);
    AUTO_FREE char *start_up = NULL;
    if (start)
        start_up = xasprintf(" Starting CUDA made a %s take %s.", label_of(trace, start),
                             format_ns((double)duration_ns(start)).text);

    summary_add(result, "%s: %s of wall time%s%s.%s", subject,
                format_ns((double)(trace->end_ns - trace->start_ns)).text, window, place,
                start_up ? start_up : "");
}

void headline_build(const struct run *run, struct result *result) {
    const struct trace *trace = run->trace;
    bool opened = opening_build(run, result);
    add_wall_time(trace, opened ? "In all" : program_title(trace), result);

    if (run->whole->usage.gpus)
        add_usage(&run->whole->usage, trace->end_ns - trace->start_ns, result);
    else if (trace->clipped)
        summary_add(result, "The filters chose a part of the run that has no GPU work.");
    else if (cuda_process_count(trace))
        summary_add(result, "No GPU work was recorded.");
    else if (trace->imported) // whose profiler may have missed it
        summary_add(result, "No CUDA activity was recorded.");
    else
        summary_add(result, "It never called CUDA.");

    AUTO_FREE char *graphs = graph_note(&run->whole->usage);
    if (graphs)
        summary_add(result, "%s", graphs);
    memory_headline(trace, result);
    missing_lines_tell(trace, result);
    add_spread(run->whole, result);
}
