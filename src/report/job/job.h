// A job whose files hold too many records to be merged.
//
// Each file is read by itself, and leaves its share of the usual tables and an outline. The outline
// shows which ranks are late. Steps and findings then come from a merge of a few telling files.
#pragma once

#include "report/job/sums.h"
#include "report/run/ranks.h"

// The tables that can be shown for such a job.
#define JOB_TABLES SUMMED_TABLES " rank_sum summary findings steps critical_path what_if"

enum { PEAK_KINDS = 3 };

struct job_file {
    size_t records;
    uint32_t first_process; // in the outline
    int64_t peak_bytes[PEAK_KINDS];
    bool has_error, has_new_error; // one that no earlier file has
};

// Starts as all zeros, and must not move.
struct job {
    struct job_file *files; // an stb_ds array; NULL if the files were merged after all
    size_t sampled_files;
    // Has every process and GPU. But of the spans, it has only the collectives' kernels and each
    // rank's first work.
    struct trace outline;
    struct run run;       // of the outline, with the times and usage of the whole files
    struct result tables; // SUMMED_TABLES, and rank_sum

    // The rest is only for job.c.
    struct sums *sums;
    struct parts *parts; // an stb_ds array: of each rank
    char **errors;       // an stb_ds array of the kinds seen so far
};

// All ranks are measured over the steps of one file, which should be the fullest.
int job_open(struct job *job, const struct trace *lead, const char *step_range);
// Each file's finished trace in turn, the lead's too. It need not last.
void job_add(struct job *job, const struct trace *trace);
void job_finish(struct job *job);
void job_clear(struct job *job);
