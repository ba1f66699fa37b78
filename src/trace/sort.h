#pragma once

#include "trace/format.h"

// By start, longer spans first. Works in place: qsort takes a second copy, and ten times as long.
void spans_sort(struct span *spans, size_t count);
