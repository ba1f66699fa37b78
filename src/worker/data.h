// gpulap's own work on device memory, queued on the NULL stream of the worker's context.
#pragma once

#include "gpu/driver.h"
#include "worker/data_jobs.h"

// If memory is short, the message says what it was wanted for and how much is free.
int data_allocate(size_t bytes, const char *purpose, const char *name, CUdeviceptr *address);
// Takes 0, and leaves it.
void data_free(CUdeviceptr *address);

int data_fill(const struct fill_job *job);

// These two add to an answer in device memory, so that one wait can serve many.
int data_checksum(CUdeviceptr address, size_t bytes, CUdeviceptr sum);
int data_guard(CUdeviceptr zone, size_t bytes, uint32_t pattern, CUdeviceptr tally);

// Waits for the answer.
int data_survey(const struct survey_job *job, struct survey *survey);

// See gpulap_settle.
int data_settle(CUdeviceptr now, CUdeviceptr start, CUdeviceptr expected, CUdeviceptr poisoned,
                size_t bytes, unsigned char pattern);

static inline size_t tally_first(struct tally tally) {
    return ~tally.first_inverted;
}
