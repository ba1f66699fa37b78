// The edges into calls: from the host code before each, and from the GPU work that it waits for.
//
// A trace has no call's arguments, so it does not say which stream or event a call waited for, nor
// which thread woke another. Both are inferred. No edge ever contradicts the recorded times, and in
// doubt an edge is added, which can only make a predicted saving smaller.
#include "report/run/builder.h"
#include "trace/calls.h"

#include <cuda.h>

enum { RECENT_THREADS = 4, RECENT_EVENTS = 16 };

struct thread_state {
    bool uses_gpu;           // others, such as a watchdog that only polls, are left out
    const struct span *call; // its last
    const struct span *work; // the last that it launched
    bool ordered_streams;    // since then
    bool computes;           // it has launched a kernel
};

struct process_state {
    const struct thread_state *threads[RECENT_THREADS]; // those that called last, latest first
    const struct span *events[RECENT_EVENTS]; // the work before each recent event, in a ring
    size_t event_count;
    const struct span *work;        // the last that it launched
    const struct span *called_back; // the last work that a callback follows
    uint32_t *busy_streams; // an stb_ds array: those with work that no device-wide wait has seen
};

struct usual_time {
    int64_t sum_ns, count;
};

struct host_walk {
    struct builder *builder;
    struct thread_state *threads;
    struct process_state *processes;
    const struct span **stream_tails; // for each busy stream, the last work launched into it
    struct usual_time *usual_times;   // for each site, of its calls that met a short queue
    const struct span **awaited;      // an stb_ds array, for the call at hand
};

static bool is_vain_poll(const struct trace *trace, const struct span *call) {
    return call && site_of(trace, call)->traits & CALL_POLLS &&
           site_of(trace, call)->result == CUDA_ERROR_NOT_READY;
}

// The last point of another thread between two times, or ORIGIN.
static uint32_t last_point_of_others(const struct host_walk *walk, const struct site *site,
                                     int64_t from_ns, int64_t to_ns) {
    const struct builder *builder = walk->builder;
    uint32_t last = ORIGIN;
    for (int i = 0; i < RECENT_THREADS; i++) {
        const struct thread_state *other = walk->processes[site->process].threads[i];
        if (!other || other == &walk->threads[site->thread])
            continue;

        uint32_t point = call_point(builder, other->call) + (other->call->end_ns <= to_ns);
        if (builder->graph.recorded_ns[point] > from_ns) {
            from_ns = builder->graph.recorded_ns[point];
            last = point;
        }
    }
    return last;
}

// A thread that was silent for a while, as another one made calls, is taken to have waited for that
// one. So PyTorch's main thread follows its backward thread, and the other way round.
static void add_start_edges(struct host_walk *walk, const struct span *call) {
    struct builder *builder = walk->builder;
    const struct site *site = site_of(builder->trace, call);
    const struct span *previous = walk->threads[site->thread].call;
    uint32_t start = call_point(builder, call);
    uint32_t own = previous ? call_point(builder, previous) + 1 : ORIGIN, other = ORIGIN;

    bool was_silent = !previous || recorded_between(builder, own, start) >= MIN_SILENCE_NS;
    if (was_silent)
        other = last_point_of_others(walk, site, builder->graph.recorded_ns[own], call->start_ns);

    struct silence silence = {
        .before = previous,
        .after = call,
        .called_back = walk->processes[site->process].called_back,
        .others_last_ns = builder->graph.recorded_ns[other],
        .computes = walk->threads[site->thread].computes,
    };
    if (previous && was_silent && add_waking_edges(builder, &silence))
        return;

    if (other != ORIGIN)
        add_edge(builder, EDGE_ORDER, call, own, start, 0);
    add_edge(builder, EDGE_HOST, call, other != ORIGIN ? other : own, start, AS_RECORDED);
}

// A call cannot have waited for work that ended after it.
static bool await(struct host_walk *walk, const struct span *call, const struct span *work) {
    if (!work || work->end_ns > call->end_ns + CLOCK_SLACK_NS)
        return false;
    arrput(walk->awaited, work);
    return true;
}

static void await_device(struct host_walk *walk, const struct span *call,
                         struct process_state *process) {
    for (ptrdiff_t i = arrlen(process->busy_streams) - 1; i >= 0; i--) {
        const struct span **tail = &walk->stream_tails[process->busy_streams[i]];
        if (await(walk, call, *tail)) {
            *tail = NULL;
            arrdelswap(process->busy_streams, i);
        }
    }

    // An earlier wait has seen this work end, but an advice may take that wait away.
    if (!arrlen(walk->awaited))
        await(walk, call, process->work);
}

// The latest event that had happened when the call returned.
static void await_event(struct host_walk *walk, const struct span *call,
                        const struct process_state *process) {
    for (size_t age = 1; age <= MIN(process->event_count, RECENT_EVENTS); age++)
        if (await(walk, call, process->events[(process->event_count - age) % RECENT_EVENTS]))
            return;
}

static int64_t last_awaited_ns(const struct host_walk *walk) {
    int64_t last_ns = INT64_MIN;
    FOR_EACH (work, walk->awaited)
        last_ns = MAX(last_ns, (*work)->end_ns);
    return last_ns;
}

// If the work so far does not explain why a call returned so late, it waited for whatever ended
// last before that.
static void await_last_to_end(struct host_walk *walk, const struct span *call, int64_t since_ns) {
    const struct builder *builder = walk->builder;
    int64_t explained_ns = MAX(since_ns, last_awaited_ns(walk));
    if (call->end_ns - explained_ns < CLOCK_SLACK_NS)
        return;

    const struct span *work = last_to_end(builder, site_of(builder->trace, call)->process,
                                          call->end_ns, call->start_ns, NO_INDEX);
    if (work && work->end_ns > explained_ns)
        await(walk, call, work);
}

// Some calls synchronise without saying so, as a launch does that has to load its code. Such a call
// is long, and returns soon after the GPU has run out of work.
static bool seems_to_synchronise(const struct span *call, const struct span *last_launched) {
    return last_launched && duration_ns(call) >= MILLISECOND_NS &&
           last_launched->end_ns >= call->end_ns - duration_ns(call) / 4;
}

static void find_awaited(struct host_walk *walk, const struct span *call) {
    const struct builder *builder = walk->builder;
    const struct site *site = site_of(builder->trace, call);
    struct process_state *process = &walk->processes[site->process];
    const struct thread_state *thread = &walk->threads[site->thread];

    if (waits_for_own_copy(builder, call))
        arrput(walk->awaited, work_of(builder->trace, call));
    else if (site->traits & (CALL_WAITS_FOR_DEVICE | CALL_FREES))
        await_device(walk, call, process);
    else if (site->traits & CALL_WAITS_FOR_STREAM)
        await(walk, call, thread->work ? thread->work : process->work);
    else if (site->traits & CALL_WAITS_FOR_EVENT)
        await_event(walk, call, process);
    else if (seems_to_synchronise(call, process->work))
        await(walk, call, process->work);

    if (call_is(builder->trace, call, CALL_SYNCHRONISES))
        await_last_to_end(walk, call, call->start_ns);
}

// A queue holds about 1000 entries, of which events and large arguments take their share. A call
// that adds to a long queue, and takes far longer than such calls otherwise do, waited for room.
// The queue must still be long when it returns: a call that let it run empty was slow for another
// reason. Returns the call's usual time if it waited, and otherwise -1.
static int64_t await_room(struct host_walk *walk, const struct span *call) {
    enum { LONG_QUEUE = 200, PROMPT_NS = 10000 };
    const struct builder *builder = walk->builder;
    const struct site *site = site_of(builder->trace, call);
    const struct span *last = walk->processes[site->process].work;
    if (!last || !(site->traits & CALL_ENQUEUES || work_of(builder->trace, call)))
        return -1;

    struct usual_time *usual = &walk->usual_times[call->site];
    int64_t usual_ns = usual->count ? usual->sum_ns / usual->count : PROMPT_NS;
    bool slow = duration_ns(call) > 3 * usual_ns + PROMPT_NS;
    if (!slow || ended_by(builder, site->process, last->end_ns) <
                     ended_by(builder, site->process, call->end_ns) + LONG_QUEUE) {
        usual->sum_ns += MIN(duration_ns(call), 3 * usual_ns + PROMPT_NS);
        usual->count++;
        return -1;
    }

    await_last_to_end(walk, call, call->start_ns);
    return arrlen(walk->awaited) ? usual_ns : -1;
}

// A call that waited would by itself have taken as long as it did once the work had ended.
static void add_end_edges(struct host_walk *walk, const struct span *call, enum edge_kind kind,
                          int64_t own_ns) {
    enum { MIN_CALL_NS = 2000 };
    struct builder *builder = walk->builder;
    uint32_t start = call_point(builder, call), end = start + 1;
    int64_t last_ns = last_awaited_ns(walk);
    if (own_ns < 0)
        own_ns = last_ns > call->start_ns ? MAX(call->end_ns - last_ns, MIN_CALL_NS) : AS_RECORDED;
    add_edge(builder, EDGE_CALL, call, start, end, own_ns);

    FOR_EACH (work, walk->awaited)
        add_edge(builder, kind, call, work_point(builder, *work) + 1, end,
                 call->end_ns - MAX(last_ns, call->start_ns));
}

static void add_call(struct host_walk *walk, const struct span *call) {
    add_start_edges(walk, call);

    find_awaited(walk, call);
    int64_t usual_ns = arrlen(walk->awaited) ? -1 : await_room(walk, call);
    add_end_edges(walk, call, usual_ns < 0 ? EDGE_WAIT : EDGE_QUEUE, usual_ns);
}

// Polling until work is done is one long wait, from the first poll to the one that succeeds.
static bool add_last_poll(struct host_walk *walk, const struct span *first,
                          const struct span *last) {
    struct builder *builder = walk->builder;
    await_last_to_end(walk, last, first->end_ns);
    if (!arrlen(walk->awaited))
        return false;

    uint32_t start = call_point(builder, last);
    add_edge(builder, EDGE_ORDER, last, call_point(builder, first) + 1, start, 0);
    add_edge(builder, EDGE_WAIT, last, work_point(builder, walk->awaited[0]) + 1, start,
             AS_RECORDED);
    add_edge(builder, EDGE_CALL, last, start, start + 1, AS_RECORDED);
    return true;
}

static void note_thread(struct process_state *process, const struct thread_state *thread) {
    int place = 0;
    while (place < RECENT_THREADS - 1 && process->threads[place] != thread)
        place++;
    for (; place > 0; place--)
        process->threads[place] = process->threads[place - 1];
    process->threads[0] = thread;
}

static void note_call(struct host_walk *walk, const struct span *call) {
    struct builder *builder = walk->builder;
    const struct site *site = site_of(builder->trace, call);
    struct process_state *process = &walk->processes[site->process];
    struct thread_state *thread = &walk->threads[site->thread];
    thread->call = call;
    note_thread(process, thread);

    if (site->traits & CALL_RECORDS_EVENT && thread->work)
        process->events[process->event_count++ % RECENT_EVENTS] = thread->work;
    if (site->traits & CALL_ORDERS_STREAMS)
        thread->ordered_streams = true;
    if (site->traits & CALL_ADDS_CALLBACK) {
        thread->ordered_streams = false; // it was the callback's stream that was to wait
        process->called_back = thread->work ? thread->work : process->called_back;
    }

    const struct span *work = work_of(builder->trace, call);
    if (!holds_work(builder, work))
        return;
    builder->follows_event[(size_t)(call - builder->trace->calls) - builder->first_call] =
        thread->ordered_streams;
    thread->ordered_streams = false;
    thread->computes |= site_of(builder->trace, work)->kind == SITE_KERNEL;
    thread->work = process->work = work;

    uint32_t stream = role_of(builder->roles, work)->stream;
    if (!walk->stream_tails[stream])
        arrput(process->busy_streams, stream);
    walk->stream_tails[stream] = work;
}

static void walk_call(struct host_walk *walk, const struct span *call) {
    const struct trace *trace = walk->builder->trace;
    const struct thread_state *thread = &walk->threads[site_of(trace, call)->thread];
    bool polls_again =
        is_vain_poll(trace, thread->call) && site_of(trace, call)->traits & CALL_POLLS;
    if (!thread->uses_gpu || (polls_again && is_vain_poll(trace, call)))
        return;

    while (arrlen(walk->awaited))
        (void)arrpop(walk->awaited);
    if (!polls_again || !add_last_poll(walk, thread->call, call))
        add_call(walk, call);
    note_call(walk, call);
}

void add_host_edges(struct builder *builder) {
    const struct trace *trace = builder->trace;
    struct host_walk walk = {
        .builder = builder,
        .threads = XCNEWVEC(struct thread_state, arrlenu(trace->threads)),
        .processes = XCNEWVEC(struct process_state, arrlenu(trace->processes)),
        .stream_tails = XCNEWVEC(const struct span *, builder->roles->stream_count),
        .usual_times = XCNEWVEC(struct usual_time, arrlenu(trace->sites)),
    };

    for (size_t i = builder->first_call; i < builder->end_call; i++) {
        const struct span *call = &trace->calls[i];
        if (work_of(trace, call) || call_is(builder->trace, call, CALL_SYNCHRONISES))
            walk.threads[site_of(trace, call)->thread].uses_gpu = true;
    }
    for (size_t i = builder->first_call; i < builder->end_call; i++)
        walk_call(&walk, &trace->calls[i]);

    for (ptrdiff_t i = 0; i < arrlen(trace->processes); i++)
        arrfree(walk.processes[i].busy_streams);
    free(walk.threads);
    free(walk.processes);
    free(walk.stream_tails);
    free(walk.usual_times);
    arrfree(walk.awaited);
}
