#include "report/run/advice.h"

#include "report/run/occurrence.h"
#include "report/run/tracer_cost.h"
#include "table/findings.h"
#include "trace/stacks.h"

#include <math.h>
#include <stdarg.h>

static const double usual_min_share = 0.02;
static const int64_t min_saving_ns = 500 * MICROSECOND_NS;

bool has_any(const char *text, const char *words) {
    for (const char *word = words; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (memmem(text, strlen(text), word, length))
            return true;
        word += length;
    }
    return false;
}

bool runs_on(const struct run *run, const struct span *work, const char *models) {
    const char *gpu = run->trace->gpus[site_of(run->trace, work)->gpu].name;
    return gpu && has_any(gpu, models);
}

void shorten(struct lag_edit **edits, const struct run *run, const struct edge *edge,
             int64_t lag_ns) {
    struct lag_edit edit = {.edge = (uint32_t)(edge - run->graph.edges), .lag_ns = lag_ns};
    if (lag_ns < edge->lag_ns)
        arrput(*edits, edit);
}

bool edits_are_rare(const struct run *run, const struct lag_edit *edits) {
    enum { MAX_RARE_STEPS = 2, MIN_STEPS = 10 };
    if (run->steps.count < MIN_STEPS || !arrlen(edits))
        return false;

    size_t seen[MAX_RARE_STEPS] = {0}; // counted from 1
    FOR_EACH (edit, edits) {
        const struct span *span = run->graph.edges[edit->edge].span;
        if (!is_in_steps(run, span))
            return false;

        int64_t asked_ns = span->start_ns;
        if (site_is_work(site_of(run->trace, span)))
            asked_ns = launched_ns(run->trace, span);
        size_t step = MAX(host_step_at(&run->steps, asked_ns), 1);
        size_t place = 0;
        while (place < MAX_RARE_STEPS && seen[place] && seen[place] != step)
            place++;
        if (place == MAX_RARE_STEPS)
            return false;
        seen[place] = step;
    }
    return true;
}

void advise(struct advice **list, struct advice advice, const char *subject, const char *format,
            ...) {
    va_list arguments;
    va_start(arguments, format);
    advice.message = xvasprintf(format, arguments);
    va_end(arguments);

    advice.subject = xstrdup(subject);
    arrput(*list, advice);
}

static bool is_about_steps(const struct run *run, const struct advice *advice) {
    int64_t inside_ns = 0, outside_ns = 0;
    FOR_EACH (edit, advice->edits) {
        const struct span *span = run->graph.edges[edit->edge].span;
        *(is_in_steps(run, span) ? &inside_ns : &outside_ns) += edit_weight(run, edit);
    }
    return !advice->in_start_up && outside_ns <= inside_ns / 10;
}

// The time that its saving is a part of.
static int64_t whole_ns(const struct run *run, const struct advice *advice) {
    if (advice->in_start_up)
        return run->trace->end_ns - run->trace->start_ns;
    return is_about_steps(run, advice) ? steady_ns(&run->steps) : length_ns(run->judged);
}

static void apply(const struct advice *advice, int64_t *lags_ns) {
    FOR_EACH (edit, advice->edits)
        lags_ns[edit->edge] = MIN(lags_ns[edit->edge], edit->lag_ns);
}

// A filter's gaps would read as time that no advice can change, so there the edits are only summed.
static int64_t sum_of_edits(const struct run *run, const struct advice *advice) {
    int64_t sum_ns = 0;
    FOR_EACH (edit, advice->edits) {
        const struct edge *edge = &run->graph.edges[edit->edge];
        if (edge->kind == EDGE_WORK || edge->kind == EDGE_CALL)
            sum_ns += edge->lag_ns - edit->lag_ns;
    }
    return scaled_up(run, sum_ns) / MAX(arrlen(run->roles.ranks), 1);
}

static int64_t saving_after(const struct run *run, const struct advice *advice,
                            const int64_t *lags_ns) {
    if (!arrlen(advice->edits))
        return 0;

    size_t bytes = arrlenu(run->graph.edges) * sizeof *lags_ns;
    AUTO_FREE int64_t *edited_ns = xmemdup(lags_ns, bytes, bytes);
    apply(advice, edited_ns);
    int64_t saving_ns =
        run->trace->sparse ? sum_of_edits(run, advice) : run_saving_ns(run, lags_ns, edited_ns);
    saving_ns = MIN(saving_ns, whole_ns(run, advice)); // a last call may reach past the steps
    return advice->max_saving_ns ? MIN(saving_ns, advice->max_saving_ns) : saving_ns;
}

static bool is_worth_it(const struct run *run, const struct advice *advice) {
    double min_ns = fmax(advice->min_share, usual_min_share) * (double)whole_ns(run, advice);
    return advice->kind != ADVICE_SAVES_TIME ||
           (advice->saving_ns >= min_saving_ns && (double)advice->saving_ns >= min_ns &&
            (advice->in_start_up || !edits_are_rare(run, advice->edits)));
}

static struct source_line line_of(const struct run *run, const struct advice *advice) {
    const struct trace *trace = run->trace;
    if (advice->stack != NO_FRAME)
        return stack_user_line(trace, advice->stack);
    if (advice->place && span_user_line(trace, advice->place).file)
        return span_user_line(trace, advice->place);
    if (!trace_has_stacks(trace))
        return (struct source_line){0};

    AUTO_FREE int64_t *weights = XCNEWVEC(int64_t, arrlenu(trace->frames));
    const struct span *heaviest = NULL;
    int64_t max_weight = 0;
    FOR_EACH (edit, advice->edits) {
        const struct edge *edge = &run->graph.edges[edit->edge];
        uint32_t frame = span_frame(trace, edge->span)->user_frame;
        weights[frame] += edit_weight(run, edit);
        if (frame != NO_FRAME && weights[frame] > max_weight) {
            max_weight = weights[frame];
            heaviest = edge->span;
        }
    }
    return heaviest ? span_user_line(trace, heaviest) : (struct source_line){0};
}

static void add_row(const struct run *run, const struct advice *advice, struct table *findings) {
    struct source_line place = line_of(run, advice);
    struct finding finding = {
        .rule = advice->rule,
        .subject = advice->subject,
        .message = advice->message,
        .file = place.file,
        .line = place.line,
        .cost_ns = advice->cost_ns,
        .saving_ns = advice->kind == ADVICE_ON_ERROR ? COST_UNKNOWN : advice->saving_ns,
    };

    if (advice->kind == ADVICE_SAVES_TIME) {
        finding.whole_ns = whole_ns(run, advice);
        if (steps_are_loop(&run->steps) && is_about_steps(run, advice))
            finding.steps = (int64_t)run->steps.count;
    }
    findings_add_row(findings, &finding);
}

// Sorting moves a table's rows but not their texts, so a row is known by its message's address.
static void add_occurrences(const struct run *run, const struct advice *list,
                            const struct table *findings, struct overlay *overlay) {
    for (size_t row = 0; row < findings->row_count; row++) {
        const char *message = table_text(findings, row, "message");
        FOR_EACH (advice, list) {
            struct occurrence occurrence;
            if (advice->row_message != message ||
                !occurrence_of(run, advice, line_of(run, advice), &occurrence))
                continue;
            occurrence.finding = row;
            arrput(overlay->occurrences, occurrence);
        }
    }
}

static int compare_turns(const void *first, const void *second) {
    const struct advice *a = first, *b = second;
    return a->turn != b->turn ? COMPARE(a->turn, b->turn) : COMPARE(b->saving_ns, a->saving_ns);
}

// Two problems often share their cost: a wait for the GPU hurts less once the host is no longer
// slow. So each advice is first replayed alone, which gives the order. Then each is replayed on top
// of those before it, and keeps the smaller saving. Thus no time is promised twice.
void advice_rank(const struct run *run, struct advice *list, struct table *findings,
                 struct overlay *overlay) {
    AUTO_FREE int64_t *lags_ns = untraced_lags(run);
    FOR_EACH (advice, list)
        advice->saving_ns = saving_after(run, advice, lags_ns);
    SORT_ARRAY(list, compare_turns);

    FOR_EACH (advice, list) {
        if (advice > list && is_worth_it(run, advice)) {
            int64_t then_ns = saving_after(run, advice, lags_ns);
            advice->saving_ns = MIN(advice->saving_ns, then_ns);
        }
        if (is_worth_it(run, advice)) {
            apply(advice, lags_ns);
            add_row(run, advice, findings);
            advice->row_message = table_text(findings, findings->row_count - 1, "message");
        }
    }

    findings_sort(findings);
    if (overlay)
        add_occurrences(run, list, findings, overlay);
    advice_free(list);
}

void advice_free(struct advice *list) {
    FOR_EACH (advice, list) {
        arrfree(advice->edits);
        free(advice->subject);
        free(advice->message);
    }
    arrfree(list);
}
