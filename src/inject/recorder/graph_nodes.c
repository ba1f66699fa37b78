#include "inject/recorder/graph_nodes.h"

#include "inject/recorder/id_cache.h"
#include "inject/recorder/stacks.h"

static struct id_cache stacks_of_nodes;

uint32_t graph_node_stack(uint64_t node_id) {
    return node_id ? id_cache_get(&stacks_of_nodes, hash_add(0, node_id)) : 0;
}

static uint64_t id_of(CUgraphNode node) {
    uint64_t id = 0;
    if (node)
        CUPTI(cuptiGetGraphNodeId, node, &id);
    return id;
}

// Instantiating a graph clones its nodes, and it is the clones that run.
void graph_nodes_note(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
    const CUpti_GraphData *graph = resource->resourceDescriptor;
    uint64_t node_id = id_of(graph->node);
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        id_cache_put(&stacks_of_nodes, hash_add(0, node_id),
                     graph_node_stack(id_of(graph->originalNode)));
    else if (!graph_node_stack(node_id))
        id_cache_put(&stacks_of_nodes, hash_add(0, node_id), stacks_current());
}

void graph_nodes_forget(void) {
    id_cache_clear(&stacks_of_nodes);
}
