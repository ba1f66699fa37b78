// A session's state as tables.
#pragma once

#include "session/run/context.h"

// Returns STATUS_SUBJECT, with the reason, if the subject itself is wrong or has failed.
int results_write(const struct session *session, struct result *result);
// For each problem that has been tuned to its end.
void results_list_searches(const struct session *session, struct shape_search **searches);
