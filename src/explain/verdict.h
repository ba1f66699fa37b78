// A kernel's use of the card, and what that means in words.
#pragma once

#include "table/result.h"

struct diagnosis;
struct explanation;

// Adds the kernel's rows to `explanations`, `roofline` and `findings`, and to `metrics` if the user
// named any. Both lists are stb_ds arrays.
void verdict_add(const struct explanation *explanation, const struct diagnosis *diagnoses,
                 const char **metrics, struct result *result);
