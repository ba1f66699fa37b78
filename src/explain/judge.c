#include "explain/judge.h"

#include "base/containers.h"
#include "explain/causes/rule.h"

#include <math.h>

// From this share of the kernel's time on, a fault says more than the resource that it fills does.
static const double LEADING_SHARE = 0.2;
// What lifting a limit gains rests on a guess at how far the user gets.
static const double LIMIT_DISCOUNT = 1.5;

static cause_rule *const rules[] = {
    find_uncoalesced,  find_bank_conflict, find_local_memory,     find_constant_memory,
    find_texture,      find_atomics,       find_double_precision, find_divergence,
    find_small_blocks, find_barrier,       find_uneven_spread,
};

static const struct instruction *find_hottest(const struct line_counts *lines) {
    const struct line_counts *hottest = lines;
    FOR_EACH (line, lines)
        if (line->samples > hottest->samples)
            hottest = line;
    return hottest->hottest;
}

// Those whose saving is unknown come last.
static int compare_savings(const void *a, const void *b) {
    const struct diagnosis *left = a, *right = b;
    int savings = COMPARE(fmax(right->saving_ns, -1), fmax(left->saving_ns, -1));
    return savings ? savings : COMPARE(left->cause, right->cause);
}

static void drop_small(const struct evidence *evidence, struct diagnosis **list) {
    for (ptrdiff_t i = arrlen(*list) - 1; i >= 0; i--) {
        struct diagnosis *diagnosis = &(*list)[i];
        if (!diagnosis->problem || diagnosis->saving_ns < MIN_SAVED_SHARE * evidence->median_ns) {
            diagnosis_clear(diagnosis);
            arrdel(*list, i);
        }
    }
    if (!arrlen(*list))
        arrfree(*list);
    SORT_ARRAY(*list, compare_savings);
}

// The limit leads unless a fault costs much, or about as much as lifting the limit would gain.
static void add_limit(const struct inquiry *inquiry, struct diagnosis **list) {
    double median_ns = inquiry->evidence->median_ns, fault_ns = *list ? (*list)->saving_ns : 0;
    if (fault_ns >= LEADING_SHARE * median_ns)
        return;

    struct diagnosis limit = find_limit(inquiry);
    bool named_already = *list && (*list)->cause == limit.cause;
    if (!limit.problem || named_already || limit.saving_ns < LIMIT_DISCOUNT * fault_ns) {
        diagnosis_clear(&limit);
        return;
    }
    if (limit.saving_ns < MIN_SAVED_SHARE * median_ns) {
        limit.at_limit = true;
        limit.saving_ns = NAN;
    }
    arrins(*list, 0, limit);
}

struct diagnosis *judge(const struct evidence *evidence, const struct model *model,
                        const struct line_counts *lines) {
    struct diagnosis *list = NULL;
    if (!model) {
        for (enum memory_space space = 0; space < MEMORY_SPACES; space++)
            arrput(list, find_waste_without_model(evidence, lines, space));
        drop_small(evidence, &list);
        return list;
    }

    struct inquiry inquiry = {evidence, model, lines, find_hottest(lines)};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        arrput(list, rules[i](&inquiry));
    drop_small(evidence, &list);
    add_limit(&inquiry, &list);
    return list;
}
