// A rank that keeps reaching the collectives last, so that all the others wait for it.
#include "base/names.h"
#include "base/text.h"
#include "report/busy.h"
#include "report/report.h"
#include "report/run/ranks.h"
#include "report/totals.h"
#include "trace/samples.h"

#include <math.h>

// The time that goes to one activity: a kernel, a copy, a call, or the host code before a call.
struct activity {
    struct activity_key {
        uint32_t kind, label;
        uint32_t process; // of a straggler, or NO_INDEX for all other ranks together
    } key;
    int64_t ns;
};

// False if the edge is no activity of a rank's own. `stragglers` has an element for each process.
static bool key_of(const struct run *run, const bool *stragglers, const struct edge *edge,
                   struct activity_key *key) {
    const struct site *site = site_of(run->trace, edge->span);
    const struct site_role *own = role_of(&run->roles, edge->span);
    bool late =
        site_is_work(site) ? run->rank_times[own->rank].is_straggler : stragglers[site->process];
    *key = (struct activity_key){
        .kind = edge->kind, .label = site->label, .process = late ? site->process : NO_INDEX};

    if (edge->kind == EDGE_WORK)
        return own->role != ROLE_COMMUNICATION;
    return edge->kind == EDGE_HOST || edge->kind == EDGE_CALL;
}

// The stragglers spend no more on any activity than the other ranks do on average.
static struct lag_edit *like_the_others(const struct run *run) {
    AUTO_FREE bool *stragglers = XCNEWVEC(bool, arrlenu(run->trace->processes));
    double others = 0;
    FOR_EACH (rank, run->roles.ranks) {
        const struct rank_times *own = &run->rank_times[rank - run->roles.ranks];
        if (own->is_straggler)
            stragglers[rank->process] = true;
        else if (own->collectives)
            others++;
    }

    struct activity *activities = NULL;
    struct activity_key key;
    FOR_EACH (edge, run->graph.edges) {
        if (!key_of(run, stragglers, edge, &key))
            continue;
        if (hmgeti(activities, key) < 0)
            hmputs(activities, (struct activity){.key = key});
        hmgetp(activities, key)->ns += edge_ns_in_steps(run, edge);
    }

    struct lag_edit *edits = NULL;
    FOR_EACH (edge, run->graph.edges) {
        if (!key_of(run, stragglers, edge, &key) || key.process == NO_INDEX)
            continue;
        double own_ns = (double)hmgetp(activities, key)->ns;
        key.process = NO_INDEX;
        double usual_ns = (double)hmgetp(activities, key)->ns / fmax(others, 1);
        if (own_ns <= usual_ns)
            continue;

        double excess_ns = (double)edge_ns_in_steps(run, edge) * (1 - usual_ns / own_ns);
        shorten(&edits, run, edge, edge->lag_ns - (int64_t)excess_ns);
    }
    hmfree(activities);
    return edits;
}

enum loss { LOSS_COMPUTE, LOSS_COPIES, LOSS_IDLE, LOSS_COUNT };

static int64_t part_ns(const struct parts *parts, enum loss loss) {
    const int64_t all_ns[LOSS_COUNT] = {parts->compute_ns, parts->copy_ns, parts->idle_ns};
    return all_ns[loss];
}

// How much more of a part the rank has than the median of the others.
static int64_t excess_ns(const struct run *run, uint32_t rank, enum loss loss) {
    const struct rank_times *times = run->rank_times;
    AUTO_ARRAY int64_t *others = NULL;
    for (uint32_t i = 0; i < arrlenu(run->roles.ranks); i++)
        if (i != rank && times[i].collectives)
            arrput(others, part_ns(&times[i].parts, loss));
    return part_ns(&times[rank].parts, loss) - (int64_t)totals_of(others, arrlenu(others)).median;
}

// A launch of the work on which the rank spends most beyond the others' mean. For LOSS_IDLE, the
// time that counts is the gap before the work.
static const struct span *place_of_loss(const struct run *run, uint32_t rank, enum loss loss) {
    const struct trace *trace = run->trace;
    AUTO_FREE double *excess = XCNEWVEC(double, trace_string_count(trace));
    AUTO_FREE struct gpu_clock *clocks = XCNEWVEC(struct gpu_clock, arrlenu(run->roles.ranks));
    AUTO_FREE const struct span **examples =
        XCNEWVEC(const struct span *, trace_string_count(trace));
    double others = (double)arrlen(run->roles.ranks) - 1;
    FOR_EACH_IN (work, trace->work, run->step_work) {
        const struct site_role *own = role_of(&run->roles, work);
        int64_t ns = idle_before(&clocks[own->rank], work);
        if (loss != LOSS_IDLE)
            ns = own->role == (loss == LOSS_COPIES ? ROLE_COPY : ROLE_COMPUTE) ? duration_ns(work)
                                                                               : 0;

        uint32_t label = site_of(trace, work)->label;
        excess[label] += own->rank == rank ? (double)ns : (double)-ns / others;
        if (own->rank == rank)
            examples[label] = work;
    }

    size_t worst = 0;
    for (size_t label = 0; label < trace_string_count(trace); label++)
        if (excess[label] > excess[worst])
            worst = label;
    return examples[worst];
}

// A sample of the line on which the rank's host spends most beyond the others' mean, or NULL.
static const struct span *line_of_loss(const struct run *run, uint32_t rank) {
    const struct trace *trace = run->trace;
    uint32_t process = run->roles.ranks[rank].process;
    int64_t others = MAX(arrlen(run->roles.ranks) - 1, 1);
    AUTO_SAMPLED_LINES struct sampled_lines lines = {0};
    FOR_EACH_IN (sample, trace->samples, run->step_calls) {
        bool own = site_of(trace, sample)->process == process;
        sampled_lines_count(&lines, trace, sample,
                            own ? duration_ns(sample) : -duration_ns(sample) / others);
    }

    const struct sampled_line *top = sampled_lines_top(&lines);
    return top && top->total_ns > run->rank_times[rank].late_ns / 4 ? top->sample : NULL;
}

// Says where the rank loses its time, and sets the advice's place. The caller frees the text.
static char *explain(const struct run *run, uint32_t rank, struct advice *advice) {
    static const struct {
        const char *what, *fix;
    } wording[LOSS_COUNT] = {
        [LOSS_COMPUTE] = {"computes for longer than they do, most of all in",
                          "Give the ranks equal shares of the work, and check this GPU's clocks."},
        [LOSS_COPIES] = {"copies for longer than they do, most of all in",
                         "Check the size of its input, and its link to the host."},
        [LOSS_IDLE] = {"idles for longer than they do, most of all before",
                       "Its host is slow there: check its data loading, logging and CPU cores."},
    };
    enum loss worst = 0;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        if (excess_ns(run, rank, loss) > excess_ns(run, rank, worst))
            worst = loss;

    if (excess_ns(run, rank, worst) > run->rank_times[rank].late_ns / 4)
        advice->place = place_of_loss(run, rank, worst);
    if (!advice->place)
        return xstrdup("The trace does not show where it loses that time.");

    enum { NAME_WIDTH = 60 };
    AUTO_FREE char *name = name_brief(label_of(run->trace, advice->place), NAME_WIDTH);
    const struct span *sample = worst == LOSS_IDLE ? line_of_loss(run, rank) : NULL;
    if (sample)
        advice->place = sample;
    return xasprintf("Its GPU %s %s. %s", wording[worst].what, name, wording[worst].fix);
}

void straggler_rule(const struct run *run, struct advice **list) {
    if (!run->collectives.all || run->trace->sparse)
        return;

    const struct rank_times *times = run->rank_times;
    uint32_t worst = NO_INDEX;
    int64_t max_waiting_ns = 0;
    for (uint32_t rank = 0; rank < arrlenu(run->roles.ranks); rank++) {
        max_waiting_ns = MAX(max_waiting_ns, times[rank].waiting_ns);
        if (!times[rank].is_straggler)
            continue;
        if (worst == NO_INDEX || times[rank].late_ns > times[worst].late_ns)
            worst = rank;
    }
    if (worst == NO_INDEX)
        return;

    struct advice advice = {
        .rule = "straggler",
        .turn = TURN_FIRST, // its cause may have a rule too, which would not name the rank
        .cost_ns = times[worst].late_ns,
        .edits = like_the_others(run),
        .max_saving_ns = max_waiting_ns};
    AUTO_FREE char *title = rank_title(run, worst);
    AUTO_FREE char *reason = explain(run, worst, &advice);
    int64_t count = 0;
    for (ptrdiff_t i = 0; i < arrlen(run->whole->roles.ranks); i++)
        count += run->whole->rank_times[i].is_straggler;
    AUTO_FREE char *more =
        xasprintf(" In all, %s ranks are late: see -r rank_sum.", format_count(count).text);
    advise(list, advice, title, "The other ranks wait for %s in collectives, for %s%s. %s%s", title,
           format_ns((double)times[worst].late_ns / (double)run->steps.count).text,
           steps_are_loop(&run->steps) ? " a step" : "", reason, count > 1 ? more : "");
}
