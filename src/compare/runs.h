// Two traces as their users feel them: the time of a step or of the run, and the GPU's work.
#pragma once

#include "compare/figures.h"

#define FIGURE_STEP "step"
#define FIGURE_BEST_STEP "best step"
#define FIGURE_LOOP "whole loop"
#define FIGURE_RUN "run"
#define FIGURE_GPU_WORK "GPU work"

// Adds these figures to the two lists. Only they count for the gate.
void runs_add_figures(const struct result *baseline, const struct result *current,
                      struct named_figure **before, struct named_figure **after);

// Why the new run cannot be trusted, whatever its times: it has a new failed call, or is cut short.
// NULL if it can. The caller frees the text.
char *runs_new_fault(const struct result *baseline, const struct result *current);
bool run_is_incomplete(const struct result *result);
