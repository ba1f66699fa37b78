// How the fake program makes the fake CUPTI record something.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A cudaLaunchKernel call and its kernel, if those kinds are on. The kernel starts `shift_ns` from
// now; one whose duration is 0 never finishes.
void fake_launch(const char *name, int64_t shift_ns, int64_t duration_ns);
// A kernel that another has launched.
void fake_device_launch(const char *name);
void fake_load_module(const char *path); // of a cubin
void fake_drop(int records);
// cudaProfilerStart, or cudaProfilerStop.
void fake_profiler(bool start);
// As a launch does while it waits for a full queue.
void fake_block_flushes(void);
// A graph's node, which is a clone unless `original` is 0; and a launch of a graph of that node.
void fake_make_node(uint64_t node, uint64_t original);
void fake_launch_node(const char *name, uint64_t node);
void fake_instantiate_graph(uint32_t graph); // a number below 256
// Runs a graph to its end. Node N takes N microseconds, and is named "first" or else "later".
// With no nodes, its record has no times.
void fake_launch_graph(uint32_t graph, int nodes);
void fake_change_graph(uint32_t graph);
void fake_make_condition(void); // a conditional node
// Calls the subscriber, if it has enabled this callback of the driver's or of a resource.
void fake_call_back(int domain, uint32_t id, const void *data);
