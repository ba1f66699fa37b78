// CUPTI now and then loses the record of a graph's whole launch. But a graph's launches run in
// order, so one whose call is there has run if a later one has.
#pragma once

#include "trace/trace.h"

// Adds each to the work as a whole launch without a duration. Needs the calls in order. If it
// returns true, the work is no longer in order.
bool restore_lost_launches(struct trace *trace);
