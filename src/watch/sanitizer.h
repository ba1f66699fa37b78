// NVIDIA's Sanitizer API, loaded at run time, which can make unchanged machine code call gpulap's
// device functions. For a worker, which has one context for all its life.
#pragma once

#include "gpu/driver.h"

// Loads the library, and gives the file that it chose. The caller frees the path.
int sanitizer_load(char **path);

// Must come before the driver starts. If it fails, so does sanitizer_ready(), with the reason.
void sanitizer_start(void);
// Loads the patches into the current context, the first time.
int sanitizer_ready(void);

enum patch_set {
    PATCHES_CHECKING, // watch_patches.cu, with a struct watch_state
    PATCHES_COUNTING, // count_patches.cu, with a struct count_state
    PATCH_SETS,
};

// From here until sanitizer_unpatch(), the function's launches report to the `state` on the device.
// Afterwards the module runs as fast as before. A module can only ever have one of the sets.
int sanitizer_patch(CUmodule module, CUfunction function, enum patch_set set, CUdeviceptr state);
int sanitizer_unpatch(CUmodule module);

// Where a kernel's code lies, for making sense of the places that the patches are told.
int sanitizer_locate(CUmodule module, const char *symbol, uint64_t *pc, uint64_t *bytes);
