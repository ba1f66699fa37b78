#include "inject/recorder/memory_log.h"

#include "base/util.h"
#include "inject/recorder/flusher.h"
#include "inject/recorder/writer.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

enum { RING_ENTRIES = 8192, BATCH_RECORDS = 4096 };

// Only in the ring, beside enum memory_event.
enum { EVENT_WINDOW_CLOSES = UINT8_MAX };

// A queue with many producers and one consumer, which holds the writer's lock. Both counts only go
// upwards, and entry N is in slot N % RING_ENTRIES. A producer claims its N by moving `added`,
// fills the slot, and then sets `ready` to N + 1. The consumer stops at the first slot that is not
// ready.
static struct {
    _Alignas(64) _Atomic size_t added;
    _Alignas(64) _Atomic size_t taken;
    _Alignas(64) struct slot {
        _Atomic size_t ready;
        struct memory_entry entry; // whose `tick_step` holds the whole time
    } slots[RING_ENTRIES];
} ring;

static _Atomic bool is_open;

// The consumer's.
static struct {
    bool is_open; // as of the entry in hand
    int64_t ticks;
    struct {
        bool seen;
        uint64_t tensor_bytes;
    } devices[UINT8_MAX + 1];
    size_t count;
    struct memory_record batch[BATCH_RECORDS];
} output;

static void write_batch(void) {
    if (output.count)
        writer_chunk(CHUNK_MEMORY, output.batch, output.count * sizeof *output.batch);
    output.count = 0;
}

static void write_record(struct memory_record record) {
    int64_t ticks = record.tick_step;
    record.tick_step -= output.ticks;
    record.outside = !output.is_open;
    output.ticks = ticks;

    output.batch[output.count++] = record;
    if (output.count == BATCH_RECORDS)
        write_batch();
}

static void write_total(enum memory_event event, size_t device, int64_t ticks) {
    write_record((struct memory_record){.tick_step = ticks,
                                        .bytes = output.devices[device].tensor_bytes,
                                        .event = event,
                                        .device = (uint8_t)device});
}

// A window may hold no event at all, as when it only replays a graph, and still needs its level.
static void open_window(int64_t ticks) {
    output.is_open = true;
    for (size_t device = 0; device < COUNT_OF(output.devices); device++)
        if (output.devices[device].seen)
            write_total(EVENT_WINDOW_OPENS, device, ticks);
}

// The pool's total is written only where adding up the records would not give it.
static void write_tensor(const struct memory_entry *entry) {
    const struct memory_record *record = &entry->record;
    uint64_t *tensor_bytes = &output.devices[record->device].tensor_bytes;
    uint64_t before_bytes = record->event == EVENT_ALLOCATE_TENSOR
                                ? entry->total_bytes - record->bytes
                                : entry->total_bytes + record->bytes;
    if (output.is_open && *tensor_bytes != before_bytes) {
        *tensor_bytes = before_bytes;
        write_total(EVENT_TENSOR_TOTAL, record->device, record->tick_step);
    }

    *tensor_bytes = entry->total_bytes;
    if (output.is_open || entry->may_be_first)
        write_record(*record);
}

static void write_entry(const struct memory_entry *entry) {
    const struct memory_record *record = &entry->record;
    if (record->event == EVENT_ALLOCATE || record->event == EVENT_CREATE ||
        record->event == EVENT_ALLOCATE_TENSOR)
        output.devices[record->device].seen = true;

    if (record->event == EVENT_WINDOW_OPENS)
        open_window(record->tick_step);
    else if (record->event == EVENT_WINDOW_CLOSES)
        output.is_open = false;
    else if (record->event == EVENT_ALLOCATE_TENSOR || record->event == EVENT_FREE_TENSOR)
        write_tensor(entry);
    else
        write_record(*record);
}

void memory_log_collect(void) {
    size_t next = ring.taken;
    for (;; next++) {
        const struct slot *slot = &ring.slots[next % RING_ENTRIES];
        if (atomic_load_explicit(&slot->ready, memory_order_acquire) != next + 1)
            break;
        write_entry(&slot->entry);
    }

    ring.taken = next;
    write_batch();
}

// False if there is nowhere to write.
static bool make_room(void) {
    if (!flusher_is_here() || !writer_lock())
        return false;

    size_t taken = ring.taken;
    memory_log_collect();
    if (ring.taken == taken) // another thread has yet to fill the oldest slot
        sched_yield();
    writer_unlock();
    return true;
}

static bool claim_slot(size_t *number) {
    for (;;) {
        size_t taken = ring.taken; // first, so that it cannot be ahead of the other
        *number = ring.added;
        if (*number - taken >= RING_ENTRIES) {
            if (!make_room())
                return false;
        } else if (atomic_compare_exchange_weak(&ring.added, number, *number + 1)) {
            return true;
        }
    }
}

void memory_log_add(struct memory_entry entry) {
    entry.record.tick_step = now_ns() / MEMORY_TICK_NS;
    size_t number;
    if (!claim_slot(&number))
        return;

    struct slot *slot = &ring.slots[number % RING_ENTRIES];
    __builtin_prefetch(&ring.slots[(number + 2) % RING_ENTRIES], 1); // the consumer had it last
    slot->entry = entry;
    atomic_store_explicit(&slot->ready, number + 1, memory_order_release);

    if ((number + 1) % (RING_ENTRIES / 2) == 0) {
        int saved = errno;
        flusher_nudge();
        errno = saved;
    }
}

void memory_log_switch(bool open) {
    is_open = open;
    uint8_t event = open ? EVENT_WINDOW_OPENS : EVENT_WINDOW_CLOSES;
    memory_log_add((struct memory_entry){.record.event = event});
}

bool memory_log_is_open(void) {
    return is_open;
}

void memory_log_forget(void) {
    ring.taken = ring.added;
    output.is_open = false;
    output.ticks = 0;
    memset(output.devices, 0, sizeof output.devices);
}
