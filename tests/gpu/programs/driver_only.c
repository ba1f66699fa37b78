// 50 launches and one copy, through the driver API alone.
#include "gpu/driver.h"

#include <stddef.h>

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry from_ptx() { ret; }\n";

int main(void) {
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr memory;
    TRY(driver_start());
    TRY_CU(cuDevicePrimaryCtxRetain, &context, 0);
    TRY_CU(cuCtxSetCurrent, context);
    TRY_CU(cuModuleLoadData, &module, ptx);
    TRY_CU(cuModuleGetFunction, &function, module, "from_ptx");
    TRY_CU(cuMemAlloc, &memory, sizeof ptx);
    TRY_CU(cuMemcpyHtoD, memory, ptx, sizeof ptx);
    for (int i = 0; i < 50; i++)
        TRY_CU(cuLaunchKernel, function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    TRY_CU(cuStreamSynchronize, NULL);
    return CHECK_CU(cuDevicePrimaryCtxRelease, 0);
}
