// Kernels can launch other kernels, or graphs, and CUPTI need not report those. The recorder cannot
// see such a launch, but it can tell from the machine code which kernels are able to make one.
#pragma once

#include <stddef.h>

// Takes a module that the driver has loaded, and remembers those of its kernels.
void device_launches_scan(const char *cubin, size_t bytes);

// Leaves a note if the recorded kernel is one of them. The caller holds the writer's lock.
void device_launches_check(const char *kernel);
// For a new spool.
void device_launches_forget(void);
