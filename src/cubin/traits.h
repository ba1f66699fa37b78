// What machine code can do, as far as that decides how its results can be checked.
#pragma once

#include "cubin/opcodes.h"

#include <stdbool.h>
#include <stddef.h>

enum code_trait {
    // Threads combine values, by shuffles or in shared memory. Another block may then add in
    // another order.
    TRAIT_COMBINES = 1,
    // Loads and stores that the Sanitizer API has no hook for: textures, surfaces, the bulk copy
    // engine, and kernels that are launched from the device.
    TRAIT_HIDDEN_READS = 2,
    TRAIT_HIDDEN_WRITES = 4,
    // Warps wait for each other at an mbarrier or a cluster's barrier, not only at __syncthreads().
    TRAIT_ASYNC_BARRIERS = 8,
    // It calls into the driver, as malloc and printf do, which has memory of its own.
    TRAIT_CALLS_DRIVER = 16,
    // It uses the shared memory that the driver reserves, as cooperative groups of several warps
    // do.
    TRAIT_RESERVED_SHARED = 32,
    // It has a memory fence, so its blocks may hand data to each other in order.
    TRAIT_FENCES = 64,
    // Its hidden reads are of a surface, which it may also write.
    TRAIT_SURFACE_READS = 128,
    // It calls malloc or new, and free or delete.
    TRAIT_ALLOCATES = 256,
    TRAIT_FREES = 512,
};

// Whether each launch leaves more on the device's heap.
static inline bool traits_fill_heap(unsigned traits) {
    return (traits & (TRAIT_ALLOCATES | TRAIT_FREES)) == TRAIT_ALLOCATES;
}

// Both give a set of traits. The first reads the instructions of sm_70 and later.
unsigned traits_of_code(const unsigned char *code, size_t bytes);
// Of a call to a function that the cubin leaves to the driver.
unsigned traits_of_call(const char *symbol);
