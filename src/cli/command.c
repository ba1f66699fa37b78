#include "cli/command.h"

#include "base/util.h"

static const struct command *const commands[] = {
#define X(name) &name##_command,
#include "commands.inc"
#undef X
};

const struct command *command_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (same_text(commands[i]->name, name))
            return commands[i];
    return NULL;
}

const struct command *command_next(const struct command *previous) {
    const struct command *next = NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->place > (previous ? previous->place : 0) &&
            (!next || commands[i]->place < next->place))
            next = commands[i];
    return next;
}
