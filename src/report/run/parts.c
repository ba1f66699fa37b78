// Work comes in order of start, so the time that a set of work covers is easy to sum: each piece
// adds only what lies past the end of all earlier pieces. That is done for growing sets (compute;
// that and communication; all work), and the parts are the differences between their sums.
#include "report/run/parts.h"

#include "trace/search.h"

enum work_set { COMPUTE, KERNELS, ALL_WORK, COMMUNICATION, SET_COUNT };

struct cover {
    int64_t ns[SET_COUNT];
};

static bool is_in_set(enum role role, enum work_set set) {
    static const unsigned sets_of_role[] = {
        [ROLE_COMPUTE] = 1 << COMPUTE | 1 << KERNELS | 1 << ALL_WORK,
        [ROLE_COMMUNICATION] = 1 << COMMUNICATION | 1 << KERNELS | 1 << ALL_WORK,
        [ROLE_COPY] = 1 << ALL_WORK,
    };
    return sets_of_role[role] >> set & 1;
}

// `until` says how far the GPU's sets are covered so far. `bounds_ns` and `sums` start at the
// interval in which the work does, and there are `count` from there on.
static void add_work(const struct span *work, enum role role, struct cover *until,
                     const int64_t *bounds_ns, struct cover *sums, size_t count) {
    for (enum work_set set = 0; set < SET_COUNT; set++) {
        if (!is_in_set(role, set) || work->end_ns <= until->ns[set])
            continue;

        int64_t from_ns = MAX(work->start_ns, until->ns[set]);
        until->ns[set] = work->end_ns;
        size_t i = from_ns < bounds_ns[1] ? 0 : times_until(bounds_ns, count + 1, from_ns) - 1;
        for (; i < count && bounds_ns[i] < work->end_ns; i++)
            sums[i].ns[set] += MIN(work->end_ns, bounds_ns[i + 1]) - MAX(from_ns, bounds_ns[i]);
    }
}

static struct parts parts_of(const struct cover *sum, int64_t gpus, int64_t wall_ns) {
    int64_t compute_ns = sum->ns[COMPUTE] / gpus, kernels_ns = sum->ns[KERNELS] / gpus;
    int64_t busy_ns = sum->ns[ALL_WORK] / gpus;
    return (struct parts){
        .compute_ns = compute_ns,
        .communication_ns = kernels_ns - compute_ns,
        .copy_ns = busy_ns - kernels_ns,
        .idle_ns = wall_ns - busy_ns,
        .hidden_communication_ns =
            (sum->ns[COMMUNICATION] + sum->ns[COMPUTE] - sum->ns[KERNELS]) / gpus,
    };
}

struct parts *parts_by_interval(const struct trace *trace, const struct roles *roles,
                                const int64_t *bounds_ns, size_t count) {
    AUTO_FREE struct cover *sums = XCNEWVEC(struct cover, count);
    AUTO_FREE struct cover *untils = XCNEWVEC(struct cover, arrlenu(trace->gpus));
    int64_t gpus = 0;
    size_t at = 0;
    FOR_EACH (work, trace->work) {
        while (at < count && bounds_ns[at + 1] <= work->start_ns)
            at++;
        if (at == count)
            break;
        if (work->end_ns <= bounds_ns[0])
            continue;

        struct cover *until = &untils[site_of(trace, work)->gpu];
        if (!until->ns[ALL_WORK])
            gpus++;
        add_work(work, role_of(roles, work)->role, until, bounds_ns + at, sums + at, count - at);
    }

    struct parts *parts = XNEWVEC(struct parts, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = parts_of(&sums[i], MAX(gpus, 1), bounds_ns[i + 1] - bounds_ns[i]);
    return parts;
}

struct parts parts_between(const struct trace *trace, const struct roles *roles, int64_t from_ns,
                           int64_t to_ns) {
    AUTO_FREE struct parts *parts = parts_by_interval(trace, roles, (int64_t[]){from_ns, to_ns}, 1);
    return *parts;
}

struct parts *parts_by_rank(const struct trace *trace, const struct roles *roles, int64_t from_ns,
                            int64_t to_ns) {
    size_t count = arrlenu(roles->ranks);
    AUTO_FREE struct cover *sums = XCNEWVEC(struct cover, count);
    AUTO_FREE struct cover *untils = XCNEWVEC(struct cover, count);
    const int64_t bounds_ns[] = {from_ns, to_ns};
    FOR_EACH_IN (work, trace->work, ((struct stretch){0, to_ns})) {
        const struct site_role *own = role_of(roles, work);
        add_work(work, own->role, &untils[own->rank], bounds_ns, &sums[own->rank], 1);
    }

    struct parts *parts = XNEWVEC(struct parts, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = parts_of(&sums[i], 1, to_ns - from_ns);
    return parts;
}
