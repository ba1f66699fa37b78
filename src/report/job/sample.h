// Picks the files of a large job from which its steps and findings come.
#pragma once

#include "report/job/job.h"

// For each of a finished job's files, whether to merge it. The caller frees the array.
bool *sample_choose(struct job *job, size_t lead, size_t max_records);
// Adds a sentence to the summary that says what was picked.
void sample_tell(const struct job *job, struct result *result);
