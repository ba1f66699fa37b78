// What a CUDA call's name and return code mean.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call_trait {
    CALL_LAUNCHES = 1 << 0,       // one kernel
    CALL_ENQUEUES = 1 << 1,       // adds to a stream's queue and should return at once
    CALL_ORDERS_STREAMS = 1 << 2, // makes a stream wait for an event
    CALL_RECORDS_EVENT = 1 << 3,
    CALL_READS_EVENTS = 1 << 4, // asks for the time between two
    CALL_ALLOCATES = 1 << 5,    // not from a pool
    CALL_FREES = 1 << 6,
    CALL_POLLS = 1 << 7,    // "not ready" is an answer
    CALL_MAY_FAIL = 1 << 8, // any error is an answer, or repeats an earlier one
    CALL_LOADS_CODE = 1 << 9,
    CALL_COPIES = 1 << 10,         // even an asynchronous copy may wait, if its memory is pageable
    CALL_WAITS_FOR_COPY = 1 << 11, // its own, as cudaMemcpy does
    CALL_WAITS_FOR_DEVICE = 1 << 12,
    CALL_WAITS_FOR_STREAM = 1 << 13,
    CALL_WAITS_FOR_EVENT = 1 << 14,
    CALL_ADDS_CALLBACK = 1 << 15, // which the host runs once a stream's work is done

    // Waiting for the GPU is all that these do.
    CALL_SYNCHRONISES = CALL_WAITS_FOR_DEVICE | CALL_WAITS_FOR_STREAM | CALL_WAITS_FOR_EVENT,
    // The time that these take can be the GPU's.
    CALL_MAY_WAIT = CALL_SYNCHRONISES | CALL_COPIES | CALL_FREES,
};

// The length of a name without its version and stream suffixes: 10 for cudaMemcpy_ptds_v7000.
size_t call_stem_length(const char *name);
uint32_t call_traits(const char *name);
// "cudaErrorNotReady" or, for the driver, "CUDA_ERROR_NOT_READY"; NULL if the code is unknown.
const char *call_error_name(bool driver, int code);
