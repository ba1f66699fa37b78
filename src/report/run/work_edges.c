// The edges into the start of each piece of GPU work.
//
// Work starts once it has been launched, the work before it in its stream has ended, and so has any
// work of another stream that it waits for. Whichever of these came last gets the recorded lag. The
// others did not show theirs, and get the usual one.
#include "report/run/builder.h"
#include "report/run/steps.h"

// From the start of a call to the start of its work on an idle GPU, and between queued work.
enum { USUAL_LAUNCH_NS = 10000, USUAL_GAP_NS = 1000 };
// Work that starts this much later than it could have was held up by something else.
enum { HELD_UP_NS = 10000 };

// From when on the launch no longer held the work up.
static int64_t launch_done_ns(const struct builder *builder, const struct span *call,
                              const struct span *work) {
    if (waits_for_own_copy(builder, call))
        return MIN(call->start_ns + USUAL_LAUNCH_NS, work->start_ns);
    return MIN(call->end_ns, work->start_ns - 2 * USUAL_GAP_NS);
}

// The work of another stream that this work may have waited for, or NULL. If the program made a
// stream wait just before the launch, or its calls are unknown, that is whatever ended last.
// Otherwise it takes a delay that nothing else explains, most of which passed before the other work
// ended.
static const struct span *awaited_work(const struct builder *builder, const struct span *work,
                                       const struct span *call, int64_t ready_ns) {
    const struct trace *trace = builder->trace;
    bool announced =
        !call || builder->follows_event[(size_t)(call - trace->calls) - builder->first_call];
    if (!announced && work->start_ns - ready_ns < HELD_UP_NS)
        return NULL;

    const struct span *other =
        last_to_end(builder, site_of(trace, work)->process, work->start_ns,
                    call ? call->start_ns : work->start_ns, role_of(builder->roles, work)->stream);
    if (!other || announced)
        return other;
    int64_t explained_ns = other->end_ns - ready_ns, left_ns = work->start_ns - other->end_ns;
    return explained_ns > 0 && left_ns < MAX(explained_ns, 2 * HELD_UP_NS) ? other : NULL;
}

static const struct span *later_to_end(const struct span *a, const struct span *b) {
    return !a || (b && b->end_ns > a->end_ns) ? b : a;
}

static void add_start_edges(struct builder *builder, const struct span *work,
                            const struct span *previous) {
    const struct trace *trace = builder->trace;
    const struct span *call = call_of(trace, work);
    uint32_t start = work_point(builder, work);

    // Of a graph's nodes, only the first in each stream follows the launch.
    bool inside_graph = call && previous && call_of(trace, previous) == call;
    const struct span *launch = inside_graph ? NULL : call;
    int64_t launch_ns = launch ? launch_done_ns(builder, launch, work) : INT64_MIN;
    int64_t ready_ns = MAX(launch_ns, previous ? previous->end_ns : builder->from_ns);

    const struct span *other = awaited_work(builder, work, launch, ready_ns);
    const struct span *last = later_to_end(previous, other);
    bool queued = last && last->end_ns > launch_ns;
    // Without the calls, any gap that the GPU would not leave by itself is put down to the host.
    bool host_gap = !call && !site_of(trace, work)->graph &&
                    (!last || work->start_ns - last->end_ns > 2 * USUAL_GAP_NS);

    if (launch)
        add_edge(builder, EDGE_LAUNCH, work, call_point(builder, launch), start,
                 queued ? MIN(duration_ns(launch), USUAL_LAUNCH_NS) : AS_RECORDED);
    else if (host_gap || !last)
        add_edge(builder, EDGE_HOST, work, last ? work_point(builder, last) + 1 : ORIGIN, start,
                 AS_RECORDED);

    const struct span *before[] = {previous, other};
    for (size_t i = 0; i < COUNT_OF(before); i++)
        if (before[i])
            add_edge(builder, EDGE_STREAM, work, work_point(builder, before[i]) + 1, start,
                     before[i] == last && queued && !host_gap ? AS_RECORDED : USUAL_GAP_NS);
}

void add_work_edges(struct builder *builder) {
    AUTO_FREE const struct span **tails =
        XCNEWVEC(const struct span *, builder->roles->stream_count);
    for (size_t i = builder->first_work; i < builder->end_work; i++) {
        const struct span *work = &builder->trace->work[i];
        if (!holds_work(builder, work))
            continue;

        const struct span **tail = &tails[role_of(builder->roles, work)->stream];
        add_start_edges(builder, work, *tail);
        *tail = work;
    }
}
