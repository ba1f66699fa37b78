// The driver's allocations of GPU memory, from CUPTI's callbacks. Those also come for what the
// runtime and libraries ask of the driver, and they stay on outside the window.
#pragma once

#include "gpu/cupti_loader.h"

#include <stdbool.h>

void driver_memory_start(CUpti_SubscriberHandle subscriber);

// Whether this callback is one of those.
bool driver_memory_follows(CUpti_CallbackDomain domain, CUpti_CallbackId id);
// For such a callback.
void driver_memory_note(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
