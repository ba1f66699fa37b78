// Ties each node of a backward pass to the stack of the forward operator that made it. PyTorch
// numbers the nodes that each thread makes, and a node's record names that number and that thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Takes the handle of libtorch_cpu.so. False if that lacks something.
bool autograd_start(void *torch);

// An operator has begun. The records are at::RecordFunction.
void autograd_watch(const void *record, const char *name);
// The number of the next node that this thread will make.
uint64_t autograd_next_node(void);
// An operator that began at that number is about to end, and is still part of the current stack.
void autograd_claim_nodes(uint64_t first);
// 0 if it is not known.
uint32_t autograd_forward_stack(const void *node_record);
// For a new spool.
void autograd_forget(void);
