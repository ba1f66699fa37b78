// Work in a CUDA graph has no call of its own. It counts for the stack that captured its node.
#pragma once

#include "gpu/cupti_loader.h"

// Takes the callbacks for a node that was created or cloned.
void graph_nodes_note(CUpti_CallbackId id, const CUpti_ResourceData *resource);
// 0 if it is not known.
uint32_t graph_node_stack(uint64_t node_id);
// For a new spool.
void graph_nodes_forget(void);
