// libgcc's unwinder works out each frame from .eh_frame again every time, and trusts whatever it
// finds on the stack. So on x86-64 the rule for each address is worked out once and cached. A step
// then costs one look-up and two loads, each of which is checked first. The rules are exact, also
// for frames whose size varies, since compilers describe those from the frame pointer.
//
// libgcc is left with the stacks that have a frame which no such rule describes, and other CPUs.
#include "inject/recorder/backtrace.h"

#include "inject/recorder/id_cache.h"
#include "inject/recorder/loader_guard.h"
#include "inject/recorder/readable.h"
#include "inject/recorder/unwind_rule.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <unwind.h>

static _Thread_local struct thread_stack {
    bool measured;
    uintptr_t low, high;
} this_thread;

static void measure_stack(struct thread_stack *stack) {
    int saved = errno;
    stack->measured = true;

    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low;
        size_t bytes;
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
        stack->low = (uintptr_t)low;
        stack->high = stack->low + bytes;
    }
    errno = saved;
}

#if defined(__x86_64__)

enum { MAX_RULES = 1 << 14, PAGE_BYTES = 4096 };

// Many addresses share a rule, so each different one is kept once, and never changes. Number 0 is
// not used.
static struct unwind_rule rules[MAX_RULES];
static _Atomic uint32_t rule_count;
static struct id_cache rule_numbers; // by an address in a generation, and by a rule's contents

struct stack_walk {
    uintptr_t bases[BASE_CFA + 1]; // the values of the present frame
    uintptr_t low, bytes;          // the part of the thread's own stack that is in use
    uintptr_t slot;                // that held the present frame's address
    uintptr_t checked_page;        // the last one outside it that could be read
};

// 0 if there is no room for another.
static uint32_t number_of_rule(const struct unwind_rule *rule) {
    uint64_t words[sizeof *rule / sizeof(uint64_t)], key = 0;
    memcpy(words, rule, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        key = hash_add(key, words[i]);

    uint32_t number = id_cache_get(&rule_numbers, key);
    if (number || rule_count >= MAX_RULES)
        return number;
    number = ++rule_count;
    if (number >= MAX_RULES)
        return 0;

    rules[number] = *rule;
    id_cache_put(&rule_numbers, key, number);
    return number;
}

// NULL if there is no room for it.
static const struct unwind_rule *rule_for(uintptr_t address, uint64_t generation) {
    uint64_t key = hash_add(generation, address);
    uint32_t number = id_cache_get(&rule_numbers, key);
    if (!number) {
        struct unwind_rule rule = unwind_rule_at(address);
        number = number_of_rule(&rule);
        id_cache_put(&rule_numbers, key, number);
    }
    return number ? &rules[number] : NULL;
}

// A coroutine or a signal handler may have a stack of its own, whose ends nobody tells. There the
// kernel is asked about each page.
__attribute__((no_sanitize_address)) static inline bool
load(struct stack_walk *walk, struct stack_place place, uintptr_t *value) {
    uintptr_t address = walk->bases[place.base] + (uintptr_t)place.offset;
    if (address % sizeof *value)
        return false;

    if (address - walk->low >= walk->bytes && address / PAGE_BYTES != walk->checked_page) {
        if (!can_read((const char *)address))
            return false;
        walk->checked_page = address / PAGE_BYTES;
    }
    *value = *(const uintptr_t *)address;
    return true;
}

static bool can_follow(const struct unwind_rule *rule) {
    return rule->cfa.base <= BASE_FP && rule->return_address.base <= BASE_CFA &&
           rule->fp.base <= BASE_UNCHANGED;
}

// Moves to the caller's frame, and gives the address that it is at; or 0 if there is none.
static uintptr_t step(struct stack_walk *walk, const struct unwind_rule *rule) {
    uintptr_t cfa = walk->bases[rule->cfa.base] + (uintptr_t)rule->cfa.offset;
    if (rule->cfa_is_saved && !load(walk, rule->cfa, &cfa))
        return 0;
    if (cfa <= walk->bases[BASE_SP] && !rule->is_signal_frame)
        return 0;
    walk->bases[BASE_CFA] = cfa;

    uintptr_t address;
    if (!load(walk, rule->return_address, &address) || !address)
        return 0;
    if (rule->fp.base != BASE_UNCHANGED && !load(walk, rule->fp, &walk->bases[BASE_FP]))
        return 0;
    walk->slot = rule->is_signal_frame ? 0 : cfa - sizeof address;
    walk->bases[BASE_SP] = cfa;

    // A return address is that of the instruction after the call, which may be another function's.
    return rule->is_signal_frame ? address : address - 1;
}

// False if some frame needs more than a rule can say.
static bool walk_by_rules(const struct thread_stack *stack, struct backtrace *trace) {
    uintptr_t address, sp, fp;
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=a"(address), "=c"(sp), "=d"(fp));
    struct stack_walk walk = {
        .bases = {[BASE_SP] = sp, [BASE_FP] = fp}, .low = sp, .checked_page = UINTPTR_MAX};
    if (sp >= stack->low && sp < stack->high)
        walk.bytes = stack->high - sp;

    while (address && trace->count < MAX_NATIVE_FRAMES) {
        trace->slots[trace->count] = walk.slot;
        trace->addresses[trace->count++] = address;
        const struct unwind_rule *rule = rule_for(address, trace->generation);
        if (rule && rule->return_address.base == BASE_NONE)
            break;
        if (!rule || !can_follow(rule))
            return false;
        address = step(&walk, rule);
    }
    return true;
}

#else

static bool walk_by_rules(const struct thread_stack *stack, struct backtrace *trace) {
    (void)stack;
    (void)trace;
    return false;
}

#endif

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct backtrace *trace = argument;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (!address || trace->count == MAX_NATIVE_FRAMES)
        return _URC_END_OF_STACK;

    trace->slots[trace->count] = 0;
    trace->addresses[trace->count++] = interrupted ? address : address - 1;
    return _URC_NO_REASON;
}

// Every module tells the same counts, so the first will do. They are hashed, since generations are
// combined with addresses, and a small number would only turn one address into its neighbour.
static int read_generation(struct dl_phdr_info *module, size_t size, void *generation) {
    (void)size;
    *(uint64_t *)generation = hash_add(0, module->dlpi_adds + module->dlpi_subs);
    return 1;
}

void backtrace_take(struct backtrace *trace) {
    struct thread_stack *stack = &this_thread;
    if (!stack->measured)
        measure_stack(stack);

    trace->count = 0;
    trace->generation = 0;
    if (!loader_guard_enter())
        return;
    dl_iterate_phdr(read_generation, &trace->generation);
    if (!walk_by_rules(stack, trace)) {
        trace->count = 0;
        _Unwind_Backtrace(add_frame, trace);
    }
    loader_guard_leave();
}

struct code_use {
    uint64_t generation;
    void (*use)(void *argument);
    void *argument;
};

static int use_code(struct dl_phdr_info *module, size_t size, void *argument) {
    const struct code_use *request = argument;
    uint64_t generation;
    read_generation(module, size, &generation);
    if (generation == request->generation)
        request->use(request->argument);
    return 1;
}

void backtrace_with_code(uint64_t generation, void (*use)(void *argument), void *argument) {
    if (!loader_guard_enter())
        return;
    dl_iterate_phdr(use_code, &(struct code_use){generation, use, argument});
    loader_guard_leave();
}
