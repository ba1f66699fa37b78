// From a kernel's evidence to the causes of its time.
#pragma once

#include "explain/diagnosis.h"
#include "explain/line_counts.h"
#include "explain/model.h"

// Gives an stb_ds array with what costs most first, which is empty if the evidence does not decide.
// `model` is NULL if none could be fitted. `lines` comes from line_counts_list.
struct diagnosis *judge(const struct evidence *evidence, const struct model *model,
                        const struct line_counts *lines);
