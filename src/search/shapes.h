// The shapes that tune tries when it is given no sweep.
#pragma once

#include "kernel/cubin.h"
#include "kernel/shape.h"

// Both append to an stb_ds array, and leave out the original and blocks that the code forbids.

// Blocks of whole warps with as many dimensions as `threads`, on grids that cover those.
void shapes_covering(const struct shape *original, const int64_t threads[3],
                     const struct cubin_kernel *code, struct shape **shapes);

// For a kernel that strides over its data: grids in multiples of the SM count.
void shapes_striding(const struct shape *original, int sms, const struct cubin_kernel *code,
                     struct shape **shapes);
