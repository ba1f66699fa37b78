// CUPTI, loaded at run time.
#pragma once

#include "gpu/driver.h"

#include <cupti.h>
#include <stdbool.h>

// How gpulap tells the libraries that it injects which CUPTI to load, and how a user tells gpulap.
#define CUPTI_VARIABLE "GPULAP_CUPTI"

// Takes the copy that this process has loaded already under the same soname, or else `path`.
int cupti_load(const char *path);
// The file in use, or NULL.
const char *cupti_path(void);

// Promises zeroed activity buffers, and gives each thread its own. Call it before enabling kinds.
void cupti_choose_fast_buffers(void);
void cupti_promise_zeroed_buffers(bool zeroed);

// Like CU(), CHECK_CU() and TRY_CU(). A failure's status is STATUS_NO_GPU.
#define CUPTI(name, ...) LAZY_FUNCTION(cupti_symbol, cupti_missing, name)(__VA_ARGS__)
#define CHECK_CUPTI(name, ...) cupti_check(CUPTI(name, __VA_ARGS__), #name)
#define TRY_CUPTI(name, ...) TRY(cupti_check(CUPTI(name, __VA_ARGS__), #name))

void *cupti_symbol(const char *name);
CUptiResult cupti_missing(void);
int cupti_check(CUptiResult result, const char *call);
