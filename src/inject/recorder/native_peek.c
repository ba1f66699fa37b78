// Unwinding needs a thread's registers, and only a signal or a debugger gets those. But the
// thread's last backtrace says where each of its functions keeps the return address of its calls.
// Going inwards, the first of those that has changed tells which call that function has made since.
//
// A return address stays behind when its call has ended. So it counts only if the thread sleeps,
// which it can do only inside a call, or if the stack beyond it is being written.
#include "inject/recorder/native_peek.h"

#include "base/util.h"
#include "inject/recorder/native_frames.h"
#include "inject/recorder/readable.h"
#include "inject/recorder/unwind_rule.h"

// A call's slot moves by a word for each argument that goes on the stack.
enum { MAX_PUSHED_WORDS = 8, WORD_BYTES = sizeof(uintptr_t) };

struct new_call {
    const struct backtrace *last;
    size_t level;
    uintptr_t slot, address; // `slot` is 0 if there is none
};

static bool in_same_function(uintptr_t a, uintptr_t b) {
    const uintptr_t max_function_bytes = MIB;
    uintptr_t function = MAX(a, b) - MIN(a, b) < max_function_bytes ? unwind_function_at(a) : 0;
    return function && function == unwind_function_at(b);
}

// False if the function has no return address there, and so has returned. Or if it has several and
// the outermost is new: the padding among pushed arguments may hold that of an earlier call.
static bool find_latest_call(struct new_call *call) {
    uintptr_t words[2 * MAX_PUSHED_WORDS + 1], old_slot = call->last->slots[call->level];
    uintptr_t first = old_slot - (uintptr_t)MAX_PUSHED_WORDS * WORD_BYTES;
    if (!old_slot || !copy_safely(words, (const void *)first, sizeof words))
        return false;

    uintptr_t old_address = call->last->addresses[call->level];
    int found = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (in_same_function(old_address, words[i] - 1)) {
            call->slot = first + i * WORD_BYTES;
            call->address = words[i] - 1;
            found++;
        }
    }
    return found == 1 || (found && call->address == old_address);
}

static void find_new_call(void *argument) {
    struct new_call *call = argument;
    for (call->level = call->last->count; call->level-- > 0 && find_latest_call(call);)
        if (call->address != call->last->addresses[call->level])
            return;
    call->slot = 0;
}

static bool is_under_way(const struct new_call *call, clockid_t cpu_clock) {
    enum { WATCHED_WORDS = 512 };
    uintptr_t before[WATCHED_WORDS], after[WATCHED_WORDS];
    const void *first = (const void *)(call->slot + WORD_BYTES - sizeof before);
    struct timespec cpu_before, cpu_after;
    if (clock_gettime(cpu_clock, &cpu_before) != 0 || !copy_safely(before, first, sizeof before))
        return false;

    sleep_ns(50 * MICROSECOND_NS);
    if (!copy_safely(after, first, sizeof after) || clock_gettime(cpu_clock, &cpu_after) != 0)
        return false;
    return cpu_before.tv_nsec == cpu_after.tv_nsec || memcmp(before, after, sizeof before) != 0;
}

uint32_t native_peek(const void *thread) {
    static struct native_thread copy;
    struct new_call call = {.last = &copy.last};
    if (!copy_safely(&copy, thread, sizeof copy) || copy.last.count > MAX_NATIVE_FRAMES)
        return 0;

    backtrace_with_code(copy.last.generation, find_new_call, &call);
    if (!call.slot || !is_under_way(&call, copy.cpu_clock))
        return 0;
    copy.last.addresses[call.level] = call.address;
    return native_write_outer_frames(&copy.last, call.level);
}
