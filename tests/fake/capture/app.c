// A program for driver.c. It launches `broadcast` three times on the head of a chain of two
// allocations, with the launch's number in the second, and `wide_loads` once as its argument says.
#include "base/util.h"

#include <cuda.h>
#include <errno.h>

extern const unsigned char access_patterns_cubin[];

static void launch(CUmodule module, const char *symbol, CUdeviceptr argument) {
    CUfunction function;
    cuModuleGetFunction(&function, module, symbol);
    errno = EDOM;
    cuLaunchKernel(function, 5, 1, 1, 32, 2, 1, 0, NULL, (void *[]){&argument}, NULL);
    if (errno != EDOM)
        puts("errno changed");
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    CUmodule module;
    CUdeviceptr head, tail, other;
    cuInit(0);
    cuModuleLoadData(&module, access_patterns_cubin);
    cuMemAlloc(&head, 64);
    cuMemAlloc(&tail, 5 << 20);
    cuMemAlloc(&other, same_text(mode, "huge") ? 600 << 20 : 64);
    if (same_text(mode, "host"))
        cuMemAllocHost((void **)&other, 64);
    ((CUdeviceptr *)head)[3] = tail + 100;
    for (int i = 1; i <= 3; i++) {
        memset((void *)tail, i, 5 << 20);
        launch(module, "_Z9broadcastPi", head);
    }
    if (same_text(mode, "graph"))
        cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(module, "_Z10wide_loadsP6float4", other);
    puts("ran to its end");
    return 0;
}
