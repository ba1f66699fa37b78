// 50 launches and one copy, through the driver API alone.
#include <cuda.h>

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry from_ptx() { ret; }\n";

int main() {
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr memory;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&function, module, "from_ptx") ||
        cuMemAlloc(&memory, sizeof ptx) || cuMemcpyHtoD(memory, ptx, sizeof ptx))
        return 1;
    for (int i = 0; i < 50; i++)
        if (cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr))
            return 1;
    return cuStreamSynchronize(nullptr) || cuDevicePrimaryCtxRelease(0);
}
