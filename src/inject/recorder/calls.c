#include "inject/recorder/calls.h"

#include "base/util.h"
#include "inject/recorder/driver_memory.h"
#include "inject/recorder/flusher.h"
#include "inject/recorder/graph_launches.h"
#include "inject/recorder/sampler.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/writer.h"
#include "trace/calls.h"
#include "trace/recorder_settings.h"

#include <pthread.h>

enum { RING_CALLS = 4096, KNOWN_CALLS = 2048 };

enum cuda_api { RUNTIME_API, DRIVER_API, API_COUNT };

struct timed_call {
    int64_t start_ns, end_ns;
    uint32_t correlation, stack, graph;
    uint16_t result;
    uint16_t id : 15; // of its callback
    uint16_t api : 1;
};

// A queue with one producer and one consumer. Only its own thread moves `added`, so that needs no
// lock; `taken` is moved under the writer's. Both only count upwards, and call N is in slot
// N % RING_CALLS. A ring outlasts its thread, and goes to the next new one.
struct call_ring {
    struct call_ring *next;
    struct sampled_thread thread; // whose id is 0 while the ring is free
    _Atomic size_t added, taken;
    struct timed_call calls[RING_CALLS];
};

static struct call_ring *rings;
static pthread_key_t ring_key;
static struct {
    const char *name;
    uint32_t string; // the writer's number for the name; 0 until it is first needed
    bool has_code;   // a few return something else
} known[API_COUNT][KNOWN_CALLS];

static _Thread_local struct thread_calls {
    struct call_ring *ring;
    struct timed_call open[API_COUNT]; // the calls that it is inside
    uint32_t graph;                    // that the outer one of them launches
} this_thread;

static void drain_ring(struct call_ring *ring) {
    size_t end = atomic_load_explicit(&ring->added, memory_order_acquire);
    for (size_t i = ring->taken; i < end; i++) {
        const struct timed_call *call = &ring->calls[i % RING_CALLS];
        uint32_t *name = &known[call->api][call->id].string;
        if (!*name)
            *name = writer_string(known[call->api][call->id].name);

        struct site site = {
            .kind = call->api == DRIVER_API ? SITE_DRIVER_CALL : SITE_RUNTIME_CALL,
            .name = *name,
            .thread_id = ring->thread.id,
            .result = call->result,
            .graph = call->graph,
        };
        if (call->stack)
            writer_attribute(ATTRIBUTE_STACK, call->stack);
        writer_span(&site, call->start_ns, call->end_ns, call->correlation);
    }
    ring->taken = end;
}

void calls_collect(void) {
    for (struct call_ring *ring = rings; ring; ring = ring->next)
        drain_ring(ring);
}

void calls_forget(void) {
    for (struct call_ring *ring = rings; ring; ring = ring->next)
        ring->taken = ring->added;
    for (enum cuda_api api = 0; api < API_COUNT; api++)
        for (size_t id = 0; id < KNOWN_CALLS; id++)
            known[api][id].string = 0;
}

static void release_ring(void *ring) {
    this_thread.ring = NULL;
    if (flusher_is_here() && writer_lock()) {
        drain_ring(ring);
        writer_unlock();
    }

    struct sampled_thread *thread = &((struct call_ring *)ring)->thread;
    thread->stack = NULL;
    thread->id = 0;
}

__attribute__((constructor)) static void create_key(void) {
    pthread_key_create(&ring_key, release_ring);
}

// One whose thread has ended, or else a new one; NULL if there is no memory.
static struct call_ring *find_free_ring(void) {
    for (struct call_ring *ring = rings; ring; ring = ring->next)
        if (!ring->thread.id)
            return ring;

    struct call_ring *ring = calloc(1, sizeof *ring);
    if (ring) {
        ring->next = rings;
        rings = ring;
        sampler_add(&ring->thread);
    }
    return ring;
}

// Gives the thread a ring with room in it. If that fails, the call is lost with the rest.
static bool make_room(struct thread_calls *thread) {
    if (!flusher_is_here() || !writer_lock())
        return false;

    struct call_ring *ring = thread->ring ? thread->ring : find_free_ring();
    if (ring) {
        drain_ring(ring);
        ring->thread.id = writer_thread_id();
        pthread_setspecific(ring_key, ring);
    }
    writer_unlock();

    thread->ring = ring;
    return ring != NULL;
}

void calls_add_thread(void) {
    if (make_room(&this_thread))
        sampler_note_return(&this_thread.ring->thread, now_ns());
}

static void add_call(struct thread_calls *thread, const struct timed_call *call) {
    bool has_room = thread->ring && thread->ring->added - thread->ring->taken != RING_CALLS;
    if (!has_room && !make_room(thread))
        return;

    struct call_ring *ring = thread->ring;
    size_t added = ring->added;
    ring->calls[added % RING_CALLS] = *call;
    atomic_store_explicit(&ring->added, added + 1, memory_order_release);
    sampler_note_return(&ring->thread, call->end_ns);
    if (added - ring->taken == RING_CALLS / 2)
        flusher_nudge();
}

void calls_note_graph(uint32_t graph) {
    this_thread.graph = graph;
}

void calls_record(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                  const CUpti_CallbackData *call) {
    struct thread_calls *thread = &this_thread;
    enum cuda_api api = domain == CUPTI_CB_DOMAIN_DRIVER_API ? DRIVER_API : RUNTIME_API;
    // What the runtime asks of the driver is part of the runtime's call.
    if (api == DRIVER_API && call->correlationId == thread->open[RUNTIME_API].correlation)
        return;

    struct timed_call *open = &thread->open[api];
    if (call->callbackSite == CUPTI_API_ENTER) {
        if (thread->ring)
            sampler_note_call(&thread->ring->thread);
        thread->graph = 0;
        uint32_t stack = stacks_current(); // which is no part of the call's time
        *open = (struct timed_call){.start_ns = now_ns(),
                                    .correlation = call->correlationId,
                                    .stack = stack,
                                    .id = id,
                                    .api = api};
    } else if (open->correlation == call->correlationId && open->id == id) {
        open->end_ns = now_ns();
        const int *code = call->functionReturnValue;
        if (known[api][id].has_code && code)
            open->result = (uint16_t)*code;
        open->graph = thread->graph;
        add_call(thread, open);
        open->correlation = 0;
    }
}

static bool is_among(const char *names, const char *name) {
    return in_word_list(names, name, call_stem_length(name));
}

void calls_switch(CUpti_SubscriberHandle subscriber, bool on, bool muted_too) {
    for (enum cuda_api api = 0; api < API_COUNT; api++) {
        CUpti_CallbackDomain domain =
            api == DRIVER_API ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
        for (CUpti_CallbackId id = 1; id < KNOWN_CALLS; id++) {
            const char *name = NULL;
            if (CUPTI(cuptiGetCallbackName, domain, id, &name) != CUPTI_SUCCESS || !name)
                break;

            // The compiler's own entry points are no calls of the program's, and the profiler's
            // two may be what opens and closes the window.
            if (name[0] == '_' || is_among("cuProfilerStart cuProfilerStop", name) ||
                (!muted_too && is_among(MUTED_CALLS, name)))
                continue;

            known[api][id].name = name;
            known[api][id].has_code =
                !is_among("cudaGetErrorName cudaGetErrorString cudaCreateChannelDesc", name);
            if (!driver_memory_follows(domain, id) && !graph_launches_follows(domain, id))
                CUPTI(cuptiEnableCallback, on, subscriber, domain, id);
        }
    }
}
