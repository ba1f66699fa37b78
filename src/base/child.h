// Other programs, run to their end.
#pragma once

// Runs a program with no input, and gives its standard output and error together, which the caller
// frees, and its exit code. Fails only if it cannot be started.
int child_output(char *const argv[], char **output, int *exit_code);

// A shell's code for what waitpid() gave: 128 + N for signal N.
int child_exit_code(int wait_status);
