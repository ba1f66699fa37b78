// Help text, made from the command and option tables.
#pragma once

#include "cli/command.h"

#include <stdio.h>

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const struct command *command);
