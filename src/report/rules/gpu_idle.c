// Long stretches of host code between two calls, such as a data loader's, which the GPU waits for.
#include "base/text.h"
#include "report/report.h"
#include "trace/calls.h"
#include "trace/samples.h"

#include <math.h>

enum { MAX_PLACES = 3, MIN_STALLS_IN_LOOP = 3 };

// Stalls belong together if they come before one line, whoever called it: those in one range, or
// else before one kind of work.
struct stall_place {
    const char *file; // the trace stores each name once
    uint32_t line, label;
};

struct stalls {
    struct stall_place key;
    int64_t count, total_ns;
    struct lag_edit *edits;
    const struct edge *longest;
    const struct span *next, *range; // the work after that one, and the range over it or NULL
    struct sampled_lines lines;
    int64_t own_ns; // that samples show outside a framework
};

static struct stretch stall_of(const struct run *run, const struct edge *edge) {
    int64_t end_ns = edge->span->start_ns;
    return (struct stretch){end_ns - edge_ns_in_steps(run, edge), end_ns};
}

// When the process's work before `next` ended; 0 if there is none near.
static int64_t end_before(const struct trace *trace, const struct span *next) {
    enum { MAX_TRIED = 64 };
    for (ptrdiff_t tried = 1; tried <= MIN(next - trace->work, MAX_TRIED); tried++)
        if (site_of(trace, next - tried)->process == site_of(trace, next)->process)
            return next[-tried].end_ns;
    return 0;
}

// A thread can wait for the GPU without a call or a callback. That shows as a stall which ends just
// after the work has.
static bool seems_to_wait(struct stretch stall, int64_t idle_from_ns) {
    int64_t idle_ns = stall.to_ns - idle_from_ns;
    return idle_from_ns && idle_ns >= 0 && idle_ns < MIN(WAKING_NS, length_ns(stall) / 4);
}

// Of the ranges that began shortly before its end, the shortest that covers most of a stall. One
// that is a whole step says nothing.
static const struct span *range_over(const struct run *run, const struct edge *edge) {
    enum { MAX_TRIED = 512 };
    const struct trace *trace = run->trace;
    struct stretch stall = stall_of(run, edge);
    int64_t shortest_ns = INT64_MAX;
    if (steps_are_loop(&run->steps))
        shortest_ns = MAX(run->steps.median_ns * 3 / 4, length_ns(stall) * 11 / 10);

    const struct span *found = NULL;
    size_t begun = first_span_from(trace->ranges, stall.to_ns);
    for (size_t tried = 1; tried <= MIN(begun, MAX_TRIED); tried++) {
        const struct span *range = &trace->ranges[begun - tried];
        int64_t shared_ns = MIN(range->end_ns, stall.to_ns) - MAX(range->start_ns, stall.from_ns);
        if (shared_ns > length_ns(stall) / 2 && duration_ns(range) < shortest_ns &&
            site_of(trace, range)->process == site_of(trace, edge->span)->process) {
            found = range;
            shortest_ns = duration_ns(range);
        }
    }
    return found;
}

static int64_t outside_frameworks_ns(const struct trace *trace, uint32_t thread,
                                     struct stretch stall) {
    int64_t sum_ns = 0;
    FOR_EACH_IN (sample, trace->samples, stall) {
        const char *file = trace_string(trace, span_frame(trace, sample)->file);
        if (site_of(trace, sample)->thread == thread && !starts_with(file, "torch/") &&
            !starts_with(file, "jax/"))
            sum_ns += duration_ns(sample);
    }
    return sum_ns;
}

static void add_stall(const struct run *run, const struct edge *edge, int64_t stall_ns,
                      struct stalls **places) {
    const int64_t left_ns = 50 * MICROSECOND_NS; // for taking a result that is ready
    const struct trace *trace = run->trace;
    const struct span *next = work_after(trace, edge->span);
    struct stretch stall = stall_of(run, edge);
    int64_t idle_from_ns = next ? end_before(trace, next) : 0;
    if (!next || seems_to_wait(stall, idle_from_ns))
        return;

    const struct span *range = range_over(run, edge);
    struct stall_place key = {0};
    if (steps_are_loop(&run->steps)) {
        struct source_line line = span_user_line(trace, next);
        key =
            (struct stall_place){line.file, line.line, site_of(trace, range ? range : next)->label};
    }
    if (hmgeti(*places, key) < 0)
        hmputs(*places, (struct stalls){.key = key});

    struct stalls *stalls = hmgetp(*places, key);
    stalls->count++;
    stalls->total_ns += stall_ns;
    uint32_t thread = site_of(trace, edge->span)->thread;
    stalls->own_ns += outside_frameworks_ns(trace, thread, stall);
    sampled_lines_add(&stalls->lines, trace, thread, stall.from_ns, stall.to_ns);
    shorten(&stalls->edits, run, edge, edge->lag_ns - stall_ns + left_ns);
    if (!stalls->longest || stall_ns > edge_ns_in_steps(run, stalls->longest)) {
        stalls->longest = edge;
        stalls->next = next;
        stalls->range = range;
    }
}

// The longest of the thread's calls to libc in a stall, if together they fill most of it.
static const struct span *blocking_call(const struct trace *trace, struct stretch stall,
                                        uint32_t thread) {
    const struct span *longest = NULL;
    int64_t sum_ns = 0;
    FOR_EACH_IN (call, trace->os_calls, stall) {
        if (site_of(trace, call)->thread != thread)
            continue;
        sum_ns += duration_ns(call);
        if (!longest || duration_ns(call) > duration_ns(longest))
            longest = call;
    }
    return sum_ns > length_ns(stall) / 2 ? longest : NULL;
}

// Whether a file of its stack has that in its path.
static bool is_within(const struct trace *trace, const struct span *sample, const char *path) {
    uint32_t frame = sample ? span_stack(trace, sample) : NO_FRAME;
    for (; frame != NO_FRAME; frame = trace->frames[frame].parent)
        if (strstr(trace_string(trace, trace->frames[frame].file), path))
            return true;
    return false;
}

static bool is_in_framework(const struct run *run, const struct stalls *stalls) {
    return arrlen(run->trace->samples) && stalls->own_ns < stalls->total_ns / 4;
}

// A DataLoader's worker has made the batch, and hands it over.
static bool receives_batch(const struct trace *trace, const struct span *sample) {
    return is_within(trace, sample, "torch/multiprocessing/reductions.py");
}

static const char *fix_for(const struct run *run, const struct stalls *stalls,
                           const struct span *sample) {
    if (receives_batch(run->trace, sample))
        return "That is in taking a ready batch from a DataLoader's worker. Pass pin_memory=True, "
               "so that another thread does it, and put fewer tensors in a batch.";
    if (is_within(run->trace, sample, "utils/data/dataloader.py"))
        return "That is in a DataLoader: give it more num_workers, so that the next batch is made "
               "while the GPU works.";
    if (is_within(run->trace, sample, "torch/optim/"))
        return "That is in PyTorch's optimizer. Pass it fused=True, which needs less Python for "
               "each parameter. To save all of that time, capture its step in a CUDA graph.";
    if (!steps_are_loop(&run->steps))
        return "Speed that code up, move it to another thread, or launch more work before it.";
    if (site_is_upload(site_of(run->trace, stalls->next)))
        return "It then copies data to the GPU, so this looks like a data loader. Prepare the next "
               "batch while the GPU works, in other threads or processes (in PyTorch, a "
               "DataLoader's num_workers).";
    if (sample && is_in_framework(run, stalls))
        return "That is in the framework's code. Call it less often, on larger batches, or capture "
               "the whole step in a CUDA graph.";
    return "Move that code out of the loop or to another thread, or launch more work before it.";
}

// Without samples, the code is only known to lie between two calls. The caller frees the text.
static char *unsampled_place(const struct trace *trace, const struct span *after) {
    enum { MAX_TRIED = 256 };
    ptrdiff_t earlier = site_is_work(site_of(trace, after)) ? 0 : after - trace->calls;
    for (ptrdiff_t tried = 1; tried <= MIN(earlier, MAX_TRIED); tried++) {
        if (site_of(trace, after - tried)->thread != site_of(trace, after)->thread)
            continue;
        struct source_line from = span_user_line(trace, after - tried);
        if (!from.line || !span_user_line(trace, after).line)
            break;
        return xasprintf("on its own code between %s:%u and this line", lbasename(from.file),
                         from.line);
    }
    return xstrdup("on its own code before this work");
}

// Samples tell the line that takes the time. Without them, it is that of a call to libc that
// blocks, or else the one that ends the stall.
static void report(const struct run *run, const struct stalls *stalls, struct advice **list) {
    const struct trace *trace = run->trace;
    const struct span *after = stalls->longest->span, *range = stalls->range;
    const struct span *blocked =
        blocking_call(trace, stall_of(run, stalls->longest), site_of(trace, after)->thread);
    AUTO_FREE char *detail =
        blocked ? concat(", mostly in ", label_of(trace, blocked), NULL) : xstrdup("");

    struct advice advice = {
        .rule = "gpu-idle",
        .cost_ns = scaled_up(run, stalls->total_ns),
        .edits = stalls->edits,
        .place = blocked && span_user_line(trace, blocked).file ? blocked : after,
        // Without a loop, host code between kernels may be the program's very purpose.
        .min_share = steps_are_loop(&run->steps) ? 0 : 0.5,
    };
    const char *subject = label_of(trace, range ? range : stalls->next);
    AUTO_FREE char *unsampled = unsampled_place(trace, after);
    const char *where = unsampled;
    const struct sampled_line *top = sampled_lines_top(&stalls->lines);
    if (top) {
        advice.place = top->sample;
        subject = range ? subject : span_user_line(trace, top->sample).function;
        where = "on its own code, most of all on this line";
        // Every loader with workers spends some time on that.
        if (receives_batch(trace, top->sample))
            advice.min_share = fmax(advice.min_share, 0.05);
    }

    int64_t count = scaled_up(run, stalls->count);
    advise(list, advice, subject, "The GPU waits while the host spends %s %s, %s time%s%s. %s",
           format_ns((double)stalls->total_ns / (double)stalls->count).text,
           range ? "in this range" : where, format_count(count).text, plural(count), detail,
           fix_for(run, stalls, top ? top->sample : NULL));
}

// A single stall in a loop is only an odd step, and a few short ones may be the system's doing.
static bool is_habit(const struct run *run, const struct stalls *stalls) {
    if (!steps_are_loop(&run->steps))
        return scaled_up(run, stalls->total_ns) >= 20 * MILLISECOND_NS;
    return stalls->count >= MIN(MIN_STALLS_IN_LOOP, (int64_t)run->steps.count - 1) &&
           !edits_are_rare(run, stalls->edits) && stalls->total_ns >= 2 * MILLISECOND_NS;
}

// A framework takes up to a millisecond to start a backward pass or to fetch a batch that is ready,
// which no user can change. Only samples tell that from the user's own code.
static bool is_frameworks_own(const struct run *run, const struct stalls *stalls) {
    return is_in_framework(run, stalls) && stalls->total_ns < stalls->count * MILLISECOND_NS;
}

static int compare_totals(const void *a, const void *b) {
    return COMPARE(((const struct stalls *)b)->total_ns, ((const struct stalls *)a)->total_ns);
}

// Without a loop, what comes before the first kernel or after the last is set-up, or its result.
static struct stretch stretch_to_search(const struct run *run) {
    if (steps_are_loop(&run->steps))
        return (struct stretch){0, INT64_MAX};
    return (struct stretch){run->usage.first_ns + 1, run->usage.last_ns};
}

void gpu_idle_rule(const struct run *run, struct advice **list) {
    if (run->trace->sparse)
        return;

    struct stretch searched = stretch_to_search(run);
    struct stalls *places = NULL;
    FOR_EACH (edge, run->graph.edges) {
        int64_t stall_ns = edge->kind == EDGE_HOST ? edge_ns_in_steps(run, edge) : 0;
        if (stall_ns >= min_stall_ns(run) && starts_in(edge->span, searched))
            add_stall(run, edge, stall_ns, &places);
    }

    // The map is not looked into after this.
    if (places)
        qsort(places, hmlenu(places), sizeof *places, compare_totals);
    for (ptrdiff_t i = 0, reported = 0; i < hmlen(places); i++) {
        if (is_habit(run, &places[i]) && !is_frameworks_own(run, &places[i]) &&
            reported++ < MAX_PLACES)
            report(run, &places[i], list);
        else
            arrfree(places[i].edits);
        sampled_lines_clear(&places[i].lines);
    }
    hmfree(places);
}
