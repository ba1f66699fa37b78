// Finds the memory that a launch only writes, and poisons it. On a repeated launch such memory
// holds the answer already, so that a configuration which skips work would pass.
#pragma once

#include "verify/checker.h"

// The launch must be the standard that the checker has just adopted.
int poison_outputs(struct checker *checker, const struct launch *launch,
                   struct probe_record *record);
