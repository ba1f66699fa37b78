// The usual tables of a job whose files are read one at a time. They come out as they would if the
// files were merged.
#pragma once

#include "table/result.h"
#include "trace/trace.h"

// Their names, separated by spaces.
#define SUMMED_TABLES                                                                              \
    "process_sum memory_sum line_sum op_sum cuda_api_sum osrt_sum cuda_gpu_kern_sum "              \
    "cuda_gpu_mem_time_sum cuda_gpu_mem_size_sum nvtx_sum"

struct sums *sums_new(void);
// Takes a finished trace, which need not last.
void sums_add(struct sums *sums, const struct trace *trace);
// Adds the tables to a result.
void sums_build(const struct sums *sums, struct result *result);
// Takes NULL.
void sums_free(struct sums *sums);
