// A kernel's use of the card, and what that means in words.
#pragma once

#include "table/result.h"

struct diagnosis;
struct explanation;
struct model;

// Adds the kernel's rows to `explanations`, `roofline` and `findings`, and to `metrics` if the user
// named any. Both lists are stb_ds arrays. `model` may be NULL.
void verdict_add(const struct explanation *explanation, const struct model *model,
                 const struct diagnosis *diagnoses, const char **metrics, struct result *result);
