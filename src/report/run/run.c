#include "report/run/run.h"

#include "base/status.h"
#include "report/run/dependencies.h"
#include "report/run/ranks.h"
#include "report/totals.h"

#include <math.h>

// A graph takes about 200 bytes a record while it is built. A sample grows past its usual size only
// to hold a few steps, or several phases.
enum { SAMPLE_RECORDS = 300000, MAX_SAMPLE_RECORDS = 800000, MIN_SAMPLE_STEPS = 3 };

int run_open(const struct trace *trace, const char *step_range, struct run *run) {
    run->trace = trace;
    run->roles = roles_of(trace);
    TRY(steps_find(trace, &run->roles, step_range, &run->steps));

    run->whole = run;
    run->usage = usage_of(trace);
    if (arrlen(trace->processes) > 1)
        usage_add_processes(trace, &run->process_usages);
    run->active = active_stretch(trace);
    const struct steps *steps = &run->steps;
    if (!steps->count)
        return STATUS_OK;

    // The last step's calls include the one that waits for it to end.
    int64_t end_ns = arrlast(steps->gpu_bounds_ns);
    run->step_work = (struct stretch){steps->gpu_bounds_ns[0], end_ns};
    run->step_calls =
        (struct stretch){steps->host_bounds_ns[0], MAX(end_ns, arrlast(steps->host_bounds_ns))};
    run->parts = parts_between(trace, &run->roles, run->step_work.from_ns, end_ns);
    return STATUS_OK;
}

static struct stretch stretch_to_judge(const struct run *run) {
    int64_t outside_ns = 0;
    FOR_EACH (work, run->trace->work)
        if (!starts_in(work, run->step_work))
            outside_ns += duration_ns(work);

    int64_t ranks = MAX(arrlen(run->roles.ranks), 1);
    return outside_ns / ranks > steady_ns(&run->steps) ? run->active : run->step_work;
}

static size_t count_in(const struct span *spans, struct stretch stretch) {
    return first_span_from(spans, stretch.to_ns) - first_span_from(spans, stretch.from_ns);
}

static size_t records_in(const struct trace *trace, struct stretch stretch) {
    return count_in(trace->calls, stretch) + count_in(trace->work, stretch);
}

// Where `sampled` pieces of work start that stand for all `count`: their mean time is closest to
// that of all. The middle is preferred, being furthest from the start-up and the end.
static size_t typical_start(const struct span *work, size_t count, size_t sampled) {
    const double error_at_ends = 0.05;
    double total_ns = 0, window_ns = 0;
    for (size_t i = 0; i < count; i++) {
        total_ns += (double)duration_ns(&work[i]);
        if (i + 1 == sampled)
            window_ns = total_ns;
    }

    double wanted_ns = total_ns * (double)sampled / (double)count, best_error = INFINITY;
    size_t last = count - sampled, best = last / 2;
    for (size_t start = 0; start < last; start++) {
        double error = fabs(window_ns / wanted_ns - 1) +
                       error_at_ends * fabs(2 * (double)start / (double)last - 1);
        if (error < best_error) {
            best_error = error;
            best = start;
        }
        window_ns += (double)(duration_ns(&work[start + sampled]) - duration_ns(&work[start]));
    }
    return best;
}

// The whole trace if it is small, or else all that is judged, or else a typical part of that.
static void choose_sample(struct run *run) {
    const struct trace *trace = run->trace;
    run->scale = 1;
    run->replayed = (struct stretch){0, INT64_MAX};
    if (records_in(trace, run->replayed) <= SAMPLE_RECORDS)
        return;

    run->replayed = (struct stretch){MIN(run->step_calls.from_ns, run->judged.from_ns),
                                     MAX(run->step_calls.to_ns, run->judged.to_ns)};
    double records = (double)records_in(trace, run->replayed);
    // Steps stand for each other, but the phases of a run do not.
    bool only_steps = length_ns(run->judged) <= length_ns(run->step_work);
    double wanted = only_steps ? MIN_SAMPLE_STEPS / (double)run->steps.count : 1;
    double share = fmax(SAMPLE_RECORDS / records, fmin(MAX_SAMPLE_RECORDS / records, wanted));
    size_t count = count_in(trace->work, run->judged), sampled = (size_t)(share * (double)count);
    if (sampled >= count || !sampled)
        return;

    const struct span *first = &trace->work[first_span_from(trace->work, run->judged.from_ns)];
    first += typical_start(first, count, sampled);
    int64_t from_ns = launched_ns(trace, first);
    run->replayed = (struct stretch){from_ns, MAX(from_ns, launched_ns(trace, first + sampled))};
    run->scale = (double)count / (double)sampled;
}

void run_prepare_replay(struct run *run) {
    if (run->can_replay)
        return;

    run->can_replay = true;
    run->collectives = collectives_of(run->trace, &run->roles);
    AUTO_FREE struct parts *parts =
        parts_by_rank(run->trace, &run->roles, run->step_work.from_ns, run->step_work.to_ns);
    run->rank_times = rank_times_of(run, parts);

    run->judged = stretch_to_judge(run);
    choose_sample(run);
    run->graph = dependencies_of(run->trace, &run->roles, &run->collectives, run->replayed.from_ns,
                                 run->replayed.to_ns);

    run->computes = XCNEWVEC(bool, arrlenu(run->trace->threads));
    FOR_EACH (edge, run->graph.edges) {
        const struct span *call = edge->kind == EDGE_WORK ? call_of(run->trace, edge->span) : NULL;
        if (call && site_of(run->trace, edge->span)->kind == SITE_KERNEL)
            run->computes[site_of(run->trace, call)->thread] = true;
    }
}

void run_clear(struct run *run) {
    roles_clear(&run->roles);
    steps_clear(&run->steps);
    collectives_clear(&run->collectives);
    graph_clear(&run->graph);
    arrfree(run->process_usages);
    free(run->rank_times);
    free(run->computes);
}

// When the judged stretch would end. What follows moves with it, since the host must wait for the
// results. The graph may not show that wait, or an advice may have cut it.
static int64_t replayed_end_ns(const struct run *run, const int64_t *lags_ns) {
    AUTO_FREE int64_t *times_ns = graph_replay_points(&run->graph, lags_ns);
    int64_t end_ns = 0, recorded_ns = 0, bound_ns = run->judged.to_ns;
    const struct edge *next = NULL;
    FOR_EACH (edge, run->graph.edges) {
        if (edge->kind != EDGE_WORK)
            continue;
        if (edge->span->start_ns < bound_ns) {
            end_ns = MAX(end_ns, times_ns[edge->to]);
            recorded_ns = MAX(recorded_ns, edge->span->end_ns);
        } else if (!next || edge->span->start_ns < next->span->start_ns) {
            next = edge;
        }
    }

    // A step that a range names may end in host code, which the next work follows.
    if (next && recorded_ns < bound_ns)
        end_ns = MAX(end_ns, times_ns[next->from] - (next->span->start_ns - bound_ns));
    return end_ns;
}

int64_t run_saving_ns(const struct run *run, const int64_t *before_ns, const int64_t *after_ns) {
    return scaled_up(run, replayed_end_ns(run, before_ns) - replayed_end_ns(run, after_ns));
}

// When the last of the work that ended in one step did so, and when it would in a replay.
struct step_end {
    int64_t recorded_ns, replayed_ns;
};

// A step's end moves as the last of its work does. Steps without work in the graph are left out.
int64_t run_step_ns(const struct run *run, const int64_t *lags_ns) {
    const struct steps *steps = &run->steps;
    AUTO_FREE int64_t *times_ns = graph_replay_points(&run->graph, lags_ns);
    AUTO_FREE struct step_end *ends = XCNEWVEC(struct step_end, steps->count + 2);
    FOR_EACH (edge, run->graph.edges) {
        if (edge->kind != EDGE_WORK)
            continue;
        int64_t end_ns = run->graph.recorded_ns[edge->to];
        struct step_end *end =
            &ends[times_until(steps->gpu_bounds_ns, steps->count + 1, end_ns - 1)];
        end->recorded_ns = MAX(end->recorded_ns, end_ns);
        end->replayed_ns = MAX(end->replayed_ns, times_ns[edge->to]);
    }

    AUTO_ARRAY int64_t *steps_ns = NULL;
    int64_t shift_ns = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const struct step_end *end = &ends[i + 1];
        if (!end->recorded_ns)
            continue;
        arrput(steps_ns, step_ns(steps, i) + end->replayed_ns - end->recorded_ns - shift_ns);
        shift_ns = end->replayed_ns - end->recorded_ns;
    }
    return (int64_t)fmax(totals_of(steps_ns, arrlenu(steps_ns)).median, 0);
}

struct stretch replayed_part(const struct run *run, struct stretch stretch) {
    int64_t from_ns = MAX(stretch.from_ns, run->replayed.from_ns);
    return (struct stretch){from_ns, MAX(from_ns, MIN(stretch.to_ns, run->replayed.to_ns))};
}

int64_t scaled_up(const struct run *run, int64_t value) {
    return llround((double)value * run->scale);
}

bool is_in_steps(const struct run *run, const struct span *span) {
    return starts_in(span,
                     site_is_work(site_of(run->trace, span)) ? run->step_work : run->step_calls);
}

int64_t edge_ns_in_steps(const struct run *run, const struct edge *edge) {
    if (!run->steps.count)
        return 0;

    struct stretch stretch = run->step_work;
    if (!site_is_work(site_of(run->trace, edge->span)))
        stretch = (struct stretch){run->step_calls.from_ns, arrlast(run->steps.host_bounds_ns)};
    return edge_ns_between(&run->graph, edge, stretch.from_ns, stretch.to_ns);
}

bool is_judged_compute(const struct run *run, const struct edge *edge) {
    return edge->kind == EDGE_WORK && starts_in(edge->span, run->judged) &&
           role_of(&run->roles, edge->span)->role == ROLE_COMPUTE;
}

// A framework takes up to a millisecond or so between two of its phases, which no user can change.
int64_t min_stall_ns(const struct run *run) {
    if (!steps_are_loop(&run->steps))
        return MILLISECOND_NS;
    return MAX(200 * MICROSECOND_NS, MIN(run->steps.median_ns / 20, 2 * MILLISECOND_NS));
}
