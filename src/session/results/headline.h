// The sentences that sum up one problem.
#pragma once

#include "session/results/ranking.h"

void headline_bench(struct problem_ranking ranking, struct result *result);
// Why the first few that are not `ok` are not, since a table has no room for a whole reason.
void headline_rejected(struct problem_ranking ranking, struct result *result);
void headline_tune(struct problem_ranking ranking, size_t entry, struct result *result);
void headline_sustained(struct problem_ranking ranking, struct result *result);

// What headline_tune() says of a problem's first entry, for a list of advice.
struct shape_search headline_search(struct problem_ranking ranking);
