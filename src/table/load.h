// Reads a result that was saved as JSON. For the executable alone: the library has no parser.
#pragma once

#include "table/result.h"

#include <stdio.h>

// `name` is the file's, for messages. A table or key that this version does not know is passed
// over, and a missing key is an unknown value.
int result_load(FILE *in, const char *name, struct result *result);
