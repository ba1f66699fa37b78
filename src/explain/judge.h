// From a kernel's evidence to the causes of its time.
#pragma once

#include "explain/diagnosis.h"

// Gives an stb_ds array with what costs most first, which is empty if the evidence does not decide.
struct diagnosis *judge(struct evidence *evidence);
