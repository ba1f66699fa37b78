// The PyTorch operators that this thread is inside. PyTorch tells its observers of each one, and
// the recorder becomes one through dlsym, with no header and no Python.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void operators_start(void);
// Safe in the child of a fork.
void operators_stop(void);
// Does nothing if it is done already, or if PyTorch is not loaded. Keeps errno.
void operators_hook(void);
// While they rest, operators cost nothing and are not known. It also carries out a start or a stop.
void operators_rest(bool resting);

// The operators that belong on top of a stack. It is valid until the thread leaves one.
struct operator_chain {
    uint64_t hash;          // 0 if there are none
    uint32_t forward_stack; // that a backward node among them comes from; or 0
    size_t first, end;
};

struct operator_chain operators_current(void);
// Needs the writer's lock. Adds the chain's frames to a stack, and gives the new one.
uint32_t operators_write(const struct operator_chain *chain, uint32_t stack);
