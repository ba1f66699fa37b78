// What the driver says about a device. Each is 0 if the driver does not know it.
#pragma once

#include "gpu/driver.h"

int device_attribute(CUdevice device, CUdevice_attribute attribute);
int device_sms(CUdevice device);
// 90 for sm_90.
int device_architecture(CUdevice device);
