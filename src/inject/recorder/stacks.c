#include "inject/recorder/stacks.h"

#include "base/util.h"
#include "inject/recorder/autograd_links.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/native_frames.h"
#include "inject/recorder/native_peek.h"
#include "inject/recorder/operators.h"
#include "inject/recorder/python_frames.h"
#include "inject/recorder/python_peek.h"
#include "inject/recorder/sampler.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <pthread.h>

// Where the frames below the operators come from.
struct frame_source {
    uint64_t (*hash)(void);  // of this thread's frames; 0 if it has none
    uint32_t (*write)(void); // them, and gives the innermost
    const void *(*thread)(void);
    uint32_t (*peek)(const void *thread);
};

static const struct frame_source PYTHON = {python_hash, python_write_frames, python_thread,
                                           python_peek};
static const struct frame_source NATIVE = {native_hash, native_write_frames, native_thread,
                                           native_peek};

static const struct frame_source *_Atomic active_source; // NULL while stacks are off
static struct id_cache known_stacks;

void stacks_stop(void) {
    active_source = NULL;
    operators_stop();
}

// The child has another file, in which these numbers mean nothing, and cannot use CUDA anyway.
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, stacks_stop);
}

bool stacks_start(void) {
    const char *kind = setting(SETTING_STACKS);
    if (!*kind || same_text(kind, "none"))
        return false;

    if (!same_text(kind, "native") && python_start())
        active_source = &PYTHON;
    else if (!same_text(kind, "python"))
        active_source = &NATIVE;
    else
        return false;

    sampler_start();
    operators_start();
    return true;
}

const void *stacks_thread(void) {
    const struct frame_source *source = active_source;
    return source ? source->thread() : NULL;
}

uint32_t stacks_peek(const void *thread) {
    const struct frame_source *source = active_source;
    return source && thread ? source->peek(thread) : 0;
}

void stacks_forget(void) {
    id_cache_clear(&known_stacks);
    native_forget();
    python_peek_forget();
    autograd_forget();
}

static uint32_t write_stack(const struct frame_source *source, uint64_t frames_hash,
                            const struct operator_chain *chain) {
    uint32_t stack = chain->forward_stack;
    if (frames_hash)
        stack = id_cache_get(&known_stacks, frames_hash);
    if (frames_hash && !stack) {
        stack = source->write();
        id_cache_put(&known_stacks, frames_hash, stack);
    }

    if (!writer_lock())
        return 0;
    stack = operators_write(chain, stack);
    writer_unlock();
    return stack;
}

uint32_t stacks_current(void) {
    const struct frame_source *source = active_source;
    if (!source)
        return 0;

    // Backward work counts for the forward line, wherever this thread is.
    struct operator_chain chain = operators_current();
    uint64_t frames_hash = chain.forward_stack ? 0 : source->hash();
    if (!frames_hash && !chain.hash)
        return 0;

    uint64_t key = hash_add(frames_hash, chain.hash);
    uint32_t stack = id_cache_get(&known_stacks, key);
    if (stack || writer_has_failed())
        return stack;

    stack = write_stack(source, frames_hash, &chain);
    id_cache_put(&known_stacks, key, stack);
    operators_hook(); // PyTorch may have been loaded since
    return stack;
}
