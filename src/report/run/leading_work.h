// The work in which to look for a program's loop.
//
// That is the busiest stream's, since a stream's order is the same in every step, and the order
// between streams is not. But if the program spreads its work over many streams, it is all the work
// of that process and GPU. And if one thread computes in several streams, it is theirs, in the
// order in which it was launched.
#pragma once

#include "report/run/roles.h"

// An stb_ds array of indices into the trace's work, of which there must be some.
uint32_t *leading_work(const struct trace *trace, const struct roles *roles);
