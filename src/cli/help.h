// Help text, made from the command and option tables.
#pragma once

#include "cli/command.h"

#include <stdio.h>

#define HELP_PURPOSE                                                                               \
    "gpulap tells where a CUDA program's time goes, how long a kernel takes, why, and\n"           \
    "which launch shape is fastest."

// "-o, --output FILE", which the caller frees.
char *help_option_form(const struct option_spec *option);
void help_write_overview(FILE *out);
void help_write_command(FILE *out, const struct command *command);
