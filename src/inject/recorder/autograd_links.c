// Where a record keeps the two numbers differs between PyTorch's versions, and nothing exported
// says. So it is learnt by watching the first operators' records, word by word:
// - The sequence number is the word that always holds either -1 or the number that the next node
//   will get, which PyTorch does tell.
// - The forward thread is a later word that is 0 in all of them, but not in a backward node's
//   record.
#include "inject/recorder/autograd_links.h"

#include "base/util.h"
#include "inject/recorder/stacks.h"
#include "inject/recorder/writer.h"

#include <dlfcn.h>
#include <stdatomic.h>

// Every version's record is longer than that, or lies on the stack with more behind it.
enum { RECORD_WORDS = 40, WATCHED_RECORDS = 256 };
// The nodes that may be made before the oldest one's backward pass.
enum { LINKS = 1 << 18, MAX_THREAD = 1 << 16 };

static uint64_t (*next_sequence)(void), (*thread_number)(void);

// A bit for each word.
static _Atomic uint64_t always_fitting = UINT64_MAX, once_matching, always_zero = UINT64_MAX;
static _Atomic int watched;

// Each has a tag for its node in the high half, and the stack in the low one.
static _Atomic uint64_t links[LINKS];

bool autograd_start(void *torch) {
    next_sequence = dlsym(torch, "_ZN2at15sequence_number4peekEv");
    thread_number = dlsym(torch, "_ZN2at14RecordFunction15currentThreadIdEv");
    return next_sequence && thread_number;
}

void autograd_forget(void) {
    for (size_t i = 0; i < LINKS; i++)
        if (links[i])
            links[i] = 0;
}

static void watch_record(const uint64_t *words, uint64_t sequence) {
    uint64_t matching = 0, unset = 0, zero = 0;
    for (int i = 0; i < RECORD_WORDS; i++) {
        matching |= (uint64_t)(words[i] == sequence) << i;
        unset |= (uint64_t)(words[i] == UINT64_MAX) << i;
        zero |= (uint64_t)(words[i] == 0) << i;
    }

    always_fitting &= matching | unset;
    always_zero &= zero;
    once_matching |= matching;
    watched++;
}

// -1 while it is not known.
static int sequence_word(void) {
    return ffsll((long long)(always_fitting & once_matching)) - 1;
}

static _Atomic uint64_t *link_of(uint64_t thread, uint64_t sequence, uint64_t *tag) {
    *tag = (sequence / LINKS * MAX_THREAD + thread) << 32;
    return &links[(sequence + thread * 40503) % LINKS]; // which spreads the threads out
}

// Until the first node is made, the number is 0, which is in many words.
void autograd_watch(const void *record, const char *name) {
    if (watched >= WATCHED_RECORDS && sequence_word() >= 0)
        return;
    uint64_t sequence = next_sequence();
    if (sequence && starts_with(name, "aten::"))
        watch_record(record, sequence);
}

uint64_t autograd_next_node(void) {
    return next_sequence();
}

// Inner operators end first, so each node goes to the innermost one that was running when it was
// made. An operator makes its own before it calls others, so only its first few are tried.
void autograd_claim_nodes(uint64_t first) {
    enum { MAX_OWN_NODES = 16 };
    uint64_t end = next_sequence();
    for (uint64_t sequence = first, tag; sequence < MIN(end, first + MAX_OWN_NODES); sequence++) {
        _Atomic uint64_t *link = link_of(thread_number(), sequence, &tag);
        if ((*link ^ tag) >> 32)
            atomic_store_explicit(link, tag | stacks_current(), memory_order_relaxed);
    }
}

static uint64_t forward_thread(const uint64_t *words, int after) {
    for (int i = after + 1; i < RECORD_WORDS; i++)
        if (always_zero >> i & 1 && words[i] && words[i] < MAX_THREAD)
            return words[i];
    return 0;
}

uint32_t autograd_forward_stack(const void *node_record) {
    static _Atomic bool told;
    const uint64_t *words = node_record;
    int word = sequence_word();
    if (word < 0 && watched >= WATCHED_RECORDS && !atomic_exchange(&told, true))
        writer_note("problem", "its backward work has no forward lines: this build of PyTorch is "
                               "unknown");
    if (word < 0)
        return 0;

    uint64_t tag, link = *link_of(forward_thread(words, word), words[word], &tag);
    return (link ^ tag) >> 32 ? 0 : (uint32_t)link;
}
