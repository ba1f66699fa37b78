// What gpulap.trace() in Python runs beside each block of code, to save its trace.
#include "cli/command.h"
#include "cli/output.h"
#include "cli/record.h"

const struct command trace_block_command = {
    .name = "trace-block",
    .summary = "Save the trace of a process that records itself",
    .usage = "[OPTIONS] -- INTERPRETER",
    .description = "Only gpulap's Python package runs this.",
    .examples = "",
    .groups = {&record_options, &print_options},
    .program_follows = true,
    .run = record_parent,
};
