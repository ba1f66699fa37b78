// Variables that make the simulated device another kind of machine.
//
//   SIM_DRIVER_VERSION     12020 for CUDA 12.2
//   SIM_ARCHITECTURE       86 for sm_86
//   SIM_NOMINAL_KHZ        the clock that the driver states, while the SMs go on at 1 GHz
//   SIM_INTEGRATED         1 for a GPU that shares the CPU's memory
//   SIM_EXCLUSIVE          exclusive-process mode: a file, which the process that has the GPU locks
//   SIM_PROHIBITED         no process may use the GPU
//   SIM_WATCHDOG_NS        a user's kernel that takes longer is ended
//   SIM_CUPTI              "crashes" or "refuses", as CUPTI 13.2 and 13.3 do without a driver
//   SIM_COUNTERS_RESERVED  the driver keeps the counters from this user
#include "sim/sim.h"

#include <cupti.h>
#include <cupti_profiler_target.h>

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

int sim::setting(const char *name, int usual) {
    const char *text = getenv(name);
    return text ? atoi(text) : usual;
}

CUcomputemode sim::compute_mode() {
    if (getenv("SIM_PROHIBITED"))
        return CU_COMPUTEMODE_PROHIBITED;
    return getenv("SIM_EXCLUSIVE") ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CU_COMPUTEMODE_DEFAULT;
}

void sim::apply_watchdog(const Kernel &kernel, uint64_t duration_ns) {
    constexpr int WATCHED_SLOWDOWN = 100;
    uint64_t limit_ns = setting("SIM_WATCHDOG_NS", 0);
    if (patches_of(kernel.module) != Patches::NONE)
        duration_ns *= WATCHED_SLOWDOWN;
    if (kernel.is_users && limit_ns && duration_ns > limit_ns)
        fault = CUDA_ERROR_LAUNCH_TIMEOUT;
}

// The lock goes with the process, as a context does.
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) {
    if (sim::compute_mode() == CU_COMPUTEMODE_PROHIBITED)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;

    if (sim::compute_mode() == CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {
        static int file = open(getenv("SIM_EXCLUSIVE"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (lockf(file, F_TLOCK, 0) != 0) {
            fputs("sim: a second process was refused\n", stderr);
            return CUDA_ERROR_DEVICE_UNAVAILABLE;
        }
        usleep(100000); // making a context takes time, in which others may ask
    }

    *context = (CUcontext)1;
    return CUDA_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    const char *behaviour = getenv("SIM_CUPTI");
    if (behaviour && strcmp(behaviour, "crashes") == 0)
        raise(SIGKILL); // a sanitized build would report any other crash
    *version = CUPTI_API_VERSION;
    return behaviour ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

// No counters are simulated beyond this call.
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *) {
    return getenv("SIM_COUNTERS_RESERVED") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}
