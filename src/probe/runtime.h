// The CUDA runtime, loaded at run time. Only the `api` probe calls it.
#pragma once

#include "gpu/driver.h"

#include <cuda_runtime_api.h>

// Takes the newest libcudart that the driver can run: the loader's, the toolkit's, or a wheel's.
int runtime_load(void);

// Like CHECK_CU().
#define CHECK_RUNTIME(name, ...)                                                                   \
    runtime_check(LAZY_FUNCTION(runtime_symbol, runtime_missing, name)(__VA_ARGS__), #name)

void *runtime_symbol(const char *name);
cudaError_t runtime_missing(void);
int runtime_check(cudaError_t error, const char *call);
