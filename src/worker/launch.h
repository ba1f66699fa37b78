// A launch that is ready to run in a worker.
#pragma once

#include "base/shape.h"
#include "cubin/cubin.h"
#include "worker/stage.h"

// Owns its arrays (all stb_ds), but not its code.
struct launch {
    const struct cubin *cubin;
    const struct cubin_kernel *code;
    CUmodule module;
    CUfunction function;
    struct shape shape;
    unsigned char *parameters;
    struct parameter_slot *slots; // without them, the parameters are passed as one block
    struct mirror *mirrors;
    CUstream stream; // to be timed on: NULL, or one that has only some of the SMs
};

// Sets the first four fields. Each cubin is loaded once, until launch_unload_modules().
int launch_find_code(struct launch *launch, const struct cubin *cubin, const char *symbol);
int launch_load_module(const struct cubin *cubin, CUmodule *module);
void launch_unload_modules(void);
// From now on that only forgets them, so that later code gets other handles and addresses.
void launch_keep_modules(void);
// From now on this image is loaded in place of the cubin's own, unless the driver refuses it. It
// must have the same symbols, and last as long as the worker.
void launch_replace_image(const struct cubin *cubin, const void *image);

// Says in words why the GPU would refuse the launch, if it would. Otherwise it readies it: allows
// large shared memory and clusters, and fills the mirrors.
int launch_ready(const struct launch *launch, const struct stage *stage);
// Queues it, and nothing else.
int launch_enqueue(const struct launch *launch, CUstream stream);
// Queues it on the NULL stream and waits, under the worker's time limit. Says what a fault means.
int launch_run(const struct launch *launch, int64_t timeout_ns);

// The most dynamic shared memory that the GPU would give it.
unsigned launch_max_shared_bytes(const struct launch *launch);
// NULL if no mirror stands for the region.
const struct mirror *launch_mirror_of(const struct launch *launch, size_t region);

void launch_clear(struct launch *launch);

#define AUTO_LAUNCH __attribute__((cleanup(launch_clear)))
