#include "inject/recorder/operators.h"

#include "base/hash.h"
#include "base/util.h"
#include "inject/recorder/autograd_links.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/late_library.h"
#include "inject/recorder/own_ranges.h"
#include "inject/recorder/writer.h"

#include <dlfcn.h>
#include <pthread.h>

// Operators that nest deeper are left out.
enum { MAX_DEPTH = 48 };

// PyTorch wraps each backward node in an operator of this name, and the node's.
#define NODE_WRAPPER "autograd::engine::evaluate_function: "

// A record is PyTorch's at::RecordFunction, and its name lasts as long as it does. Most operators
// neither launch nor allocate, so nothing is worked out until a stack needs it.
struct open_operator {
    const void *record;
    const char *name;
    enum frame_kind kind;
    uint32_t forward_stack;      // with one, the chain starts afresh on top of that
    uint64_t next_node;          // of the backward pass, as the operator began
    struct operator_chain chain; // that ends with it; its `end` is 0 until it is needed
};

static _Thread_local struct thread_operators {
    size_t depth, range_depth;
    uint32_t last_forward_stack, starts; // the latter as it was when the former was set
    struct open_operator open[MAX_DEPTH];
    const void *ranges[MAX_DEPTH];
} this_thread;

static const char *(*name_of)(const void *record);
static _Atomic bool hooked, stopped;
static _Atomic uint32_t starts; // each may be for another spool

// PyTorch takes a slower path for every operator while any observer of operators is enabled.
enum { OPERATOR_OBSERVER, NODE_OBSERVER, RANGE_OBSERVER, OBSERVER_COUNT };
static struct {
    pthread_mutex_t mutex;
    bool resting;
    void (*enable)(uint64_t handle), (*disable)(uint64_t handle); // NULL until they are added
    uint64_t handles[OBSERVER_COUNT];
} observers = {.mutex = PTHREAD_MUTEX_INITIALIZER};

struct operator_chain operators_current(void) {
    struct thread_operators *thread = &this_thread;
    size_t known = thread->depth;
    while (known && !thread->open[known - 1].chain.end)
        known--;

    struct operator_chain chain = {0};
    if (known)
        chain = thread->open[known - 1].chain;
    for (size_t i = known; i < thread->depth; i++) {
        struct open_operator *open = &thread->open[i];
        if (open->forward_stack)
            chain = (struct operator_chain){
                .hash = open->forward_stack, .forward_stack = open->forward_stack, .first = i};
        chain.hash = hash_add(chain.hash, XXH3_64bits(open->name, strlen(open->name)));
        chain.end = i + 1;
        open->chain = chain;
    }
    return chain;
}

uint32_t operators_write(const struct operator_chain *chain, uint32_t stack) {
    for (size_t i = chain->first; i < chain->end; i++) {
        const struct open_operator *open = &this_thread.open[i];
        stack = writer_frame((struct frame){
            .parent = stack, .function = writer_string(open->name), .kind = open->kind});
    }
    return stack;
}

static void enter(const void *record, const char *name, enum frame_kind kind,
                  uint32_t forward_stack) {
    struct thread_operators *thread = &this_thread;
    if (thread->depth < MAX_DEPTH)
        thread->open[thread->depth++] = (struct open_operator){.record = record,
                                                               .name = name,
                                                               .kind = kind,
                                                               .forward_stack = forward_stack,
                                                               .next_node = autograd_next_node()};
}

static void leave(const void *record) {
    struct thread_operators *thread = &this_thread;
    size_t depth = thread->depth;
    while (depth && thread->open[depth - 1].record != record)
        depth--;
    if (!depth)
        return;

    thread->depth = depth;
    autograd_claim_nodes(thread->open[depth - 1].next_node);
    thread->depth = depth - 1;
}

static uint32_t last_forward_stack(void) {
    return this_thread.starts == starts ? this_thread.last_forward_stack : 0;
}

static void begin_operator(const void *record) {
    const char *name = name_of(record);
    if (name[0] && name[1] == NODE_WRAPPER[1] && starts_with(name, NODE_WRAPPER)) {
        enter(record, name + strlen(NODE_WRAPPER), FRAME_BACKWARD, last_forward_stack());
    } else {
        enter(record, name, FRAME_OPERATOR, 0);
        autograd_watch(record, name);
    }
}

// A node without a forward operator, such as AccumulateGrad, follows the one that gave it its
// input.
static void begin_node(const void *record) {
    struct thread_operators *thread = &this_thread;
    uint32_t forward_stack = autograd_forward_stack(record);
    if (forward_stack) {
        thread->last_forward_stack = forward_stack;
        thread->starts = starts;
    }

    // The wrapper goes on after the node, to add up its gradients. That belongs to the node too.
    if (thread->depth && thread->open[thread->depth - 1].kind == FRAME_BACKWARD) {
        struct open_operator wrapper = thread->open[--thread->depth];
        enter(wrapper.record, wrapper.name, FRAME_BACKWARD, last_forward_stack());
    } else {
        enter(record, name_of(record), FRAME_BACKWARD, last_forward_stack());
    }
}

// The record of a collective, such as "nccl:all_reduce", may end much later and on another thread.
static bool is_collective(const char *name) {
    return name[strcspn(name, ":")] && in_word_list("nccl gloo ucc mpi", name, strcspn(name, ":"));
}

static void begin_range(const void *record) {
    struct thread_operators *thread = &this_thread;
    const char *name = name_of(record);
    if (thread->range_depth < MAX_DEPTH && !is_collective(name)) {
        thread->ranges[thread->range_depth++] = record;
        own_range_push(name);
    }
}

// Ranges that were begun inside it end with it.
static void end_range(const void *record) {
    struct thread_operators *thread = &this_thread;
    size_t depth = thread->range_depth;
    while (depth && thread->ranges[depth - 1] != record)
        depth--;
    for (; depth && thread->range_depth >= depth; thread->range_depth--)
        if (!stopped)
            own_range_pop();
}

// A start callback returns an empty std::unique_ptr. In x86-64's convention that means filling in a
// hidden first argument, and returning its address.
#define START_CALLBACK(begin)                                                                      \
    static void **on_##begin(void **context, const void *record) {                                 \
        if (!stopped)                                                                              \
            begin(record);                                                                         \
        *context = NULL;                                                                           \
        return context;                                                                            \
    }

START_CALLBACK(begin_operator)
START_CALLBACK(begin_node)
START_CALLBACK(begin_range)

// at::RecordFunctionCallback, as it is from PyTorch 2.0 on. What follows the scopes is all flags
// that are off, so there is room for more of those.
struct callback {
    void **(*start)(void **context, const void *record);
    void (*end)(const void *record);
    double sampled_share;
    bool scopes[64];
};

enum record_scope { SCOPE_FUNCTION = 0, SCOPE_BACKWARD_FUNCTION = 1, SCOPE_USER = 7 };

// The caller holds the mutex. A range may open the window, so those are observed even at rest.
static void switch_observers(void) {
    for (int i = 0; observers.enable && observers.disable && i < OBSERVER_COUNT; i++) {
        if (stopped || (observers.resting && i != RANGE_OBSERVER))
            observers.disable(observers.handles[i]);
        else
            observers.enable(observers.handles[i]);
    }
}

// A callback for each scope spares reading that from the record.
static void add_callbacks(void *torch) {
    uint64_t (*add)(struct callback) =
        dlsym(torch, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    name_of = dlsym(torch, "_ZNK2at14RecordFunction4nameEv");
#ifndef __x86_64__
    add = NULL;
#endif
    if (!add || !name_of || !autograd_start(torch)) {
        writer_note("problem", "its operators were not recorded: this build of PyTorch is unknown");
        return;
    }

    void *enable = dlsym(torch, "_ZN2at16reenableCallbackEm");
    void *disable = dlsym(torch, "_ZN2at15disableCallbackEm");
    static const struct callback callbacks[OBSERVER_COUNT] = {
        [OPERATOR_OBSERVER] = {on_begin_operator, leave, 1, {[SCOPE_FUNCTION] = true}},
        [NODE_OBSERVER] = {on_begin_node, leave, 1, {[SCOPE_BACKWARD_FUNCTION] = true}},
        [RANGE_OBSERVER] = {on_begin_range, end_range, 1, {[SCOPE_USER] = true}},
    };

    pthread_mutex_lock(&observers.mutex);
    for (int i = 0; i < OBSERVER_COUNT; i++)
        observers.handles[i] = add(callbacks[i]);
    observers.enable = enable;
    observers.disable = disable;
    switch_observers();
    pthread_mutex_unlock(&observers.mutex);
}

void operators_hook(void) {
    static struct late_library library = {.ending = "/libtorch_cpu.so"};
    void *torch = hooked ? NULL : late_library_open(&library);
    if (torch && !atomic_exchange(&hooked, true))
        add_callbacks(torch);
}

void operators_rest(bool resting) {
    pthread_mutex_lock(&observers.mutex);
    observers.resting = resting;
    switch_observers();
    pthread_mutex_unlock(&observers.mutex);
}

void operators_start(void) {
    starts++;
    stopped = false;
    operators_hook();
}

void operators_stop(void) {
    stopped = true;
}
