#include "inject/recorder/stacks.h"

#include "base/util.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/native_frames.h"
#include "inject/recorder/operators.h"
#include "inject/recorder/python_frames.h"
#include "inject/recorder/sampler.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"

#include <pthread.h>

// Where the frames below the operators come from.
struct frame_source {
    uint64_t (*hash)(void);  // of this thread's frames; 0 if it has none
    uint32_t (*write)(void); // them, and gives the innermost
};

static const struct frame_source PYTHON = {.hash = python_hash, .write = python_write_frames};
static const struct frame_source NATIVE = {.hash = native_hash, .write = native_write_frames};

static const struct frame_source *source; // NULL while stacks are off
static struct id_cache known_stacks;

// The child has another file, in which these numbers mean nothing, and cannot use CUDA anyway.
static void after_fork(void) {
    source = NULL;
    operators_stop();
}

bool stacks_start(void) {
    const char *kind = getenv(SETTING_STACKS);
    if (!kind || same_text(kind, "none"))
        return false;

    if (!same_text(kind, "native") && python_start())
        source = &PYTHON;
    else if (!same_text(kind, "python"))
        source = &NATIVE;
    else
        return false;

    if (source == &PYTHON)
        sampler_start();
    pthread_atfork(NULL, NULL, after_fork);
    operators_hook();
    return true;
}

static uint32_t write_stack(uint64_t frames_hash, const struct operator_chain *chain) {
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

    stack = write_stack(frames_hash, &chain);
    id_cache_put(&known_stacks, key, stack);
    operators_hook(); // PyTorch may have been loaded since
    return stack;
}
