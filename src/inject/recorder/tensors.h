// PyTorch's tensors. Its caching allocator, in libc10_cuda.so, reports each allocation, free and
// failure to functions in libc10.so. The recorder steps between the two, and passes each report on.
#pragma once

#include <stdint.h>

// Reads the setting, and hooks into PyTorch if that is loaded.
void tensors_start(void);
void tensors_stop(void);

// Tells of a segment from before the recorder was loaded, while the window is still closed.
// `total_bytes` is what the pool has handed out on that device, in all of its segments.
void tensors_note_segment(uint8_t device, uint64_t address, uint64_t bytes, uint64_t total_bytes);

// This thread has just asked the driver for memory. An allocator does so before its first report,
// so this is also when a PyTorch that was loaded late is hooked.
void tensors_note_driver_request(void);
