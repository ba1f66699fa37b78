#include "counters/profiler.h"

#include "base/containers.h"
#include "base/paths.h"
#include "base/util.h"
#include "gpu/permission.h"
#include "gpu/toolkit.h"
#include "worker/worker.h"

#include <dlfcn.h>

#include <cupti_profiler_target.h>
#include <cupti_target.h>

int counters_check(CUptiResult result, const char *call) {
    if (result == CUPTI_SUCCESS)
        return STATUS_OK;

    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES ||
        counter_permission() == PERMISSION_DENIED)
        return fail(STATUS_NO_GPU,
                    "the driver reserves the GPU's counters for administrators. To "
                    "read them, %s",
                    counter_permission_fix());
    if (result == CUPTI_ERROR_HARDWARE_BUSY) {
        worker_ask_retry(); // another gpulap soon lets go of them
        return fail(STATUS_NO_GPU,
                    "another program holds the GPU's counters. End that profiler or, if "
                    "it is DCGM, run `dcgmi profile --pause`");
    }
    if (!cupti_symbol(call))
        return fail(STATUS_NO_GPU,
                    "%s lacks %s; set GPULAP_CUPTI to the CUPTI of CUDA 12.6 or later",
                    cupti_path(), call);
    return cupti_check(result, call);
}

int counters_load(void) {
    AUTO_FREE char *path = NULL;
    if (!cupti_path()) {
        TRY(toolkit_find_cupti(NULL, &path));
        TRY(cupti_load(path));
    }

    // CUPTI asks the loader for these by name, which fails where it came from a Python wheel.
    static const char *const companions[] = {"libnvperf_host.so", "libnvperf_target.so"};
    AUTO_FREE char *folder = path_folder(cupti_path(), 1);
    for (size_t i = 0; i < COUNT_OF(companions); i++) {
        AUTO_FREE char *companion = concat(folder, "/", companions[i], NULL);
        dlopen(companion, RTLD_LAZY | RTLD_LOCAL);
    }
    return STATUS_OK;
}

static int reply_with_version(void *unused, FILE *reply) {
    (void)unused;
    uint32_t version;
    TRY_CUPTI(cuptiGetVersion, &version);
    fwrite(&version, sizeof version, 1, reply);
    return STATUS_OK;
}

// Without a driver, CUPTI 13.2 crashes in its first call, and later ones refuse every call.
int counters_try_and_load(uint32_t *version) {
    TRY(counters_load());

    struct worker worker = {.job = reply_with_version};
    int status = worker_run(&worker);
    AUTO_FREE char *reply = worker.reply;
    TRY(worker_check_interruption());
    if (status)
        return fail(STATUS_NO_GPU,
                    "%s does not start: %s. From CUDA 13.2 on, CUPTI needs a working NVIDIA "
                    "driver; without one, set GPULAP_CUPTI to that of CUDA 12.6 to 13.1",
                    cupti_path(), failure_message());

    memcpy(version, reply, sizeof *version);
    return STATUS_OK;
}

int counters_start(char chip[CHIP_NAME_BYTES]) {
    TRY(counters_load());
    CUdevice device;
    TRY_CU(cuCtxGetDevice, &device);

    CUPTI_BLOCK(CUpti_Profiler_Initialize_Params, start);
    TRY_COUNTERS(cuptiProfilerInitialize, &start);

    CUPTI_BLOCK(CUpti_Device_GetChipName_Params, name, .deviceIndex = (size_t)device);
    TRY_COUNTERS(cuptiDeviceGetChipName, &name);
    snprintf(chip, CHIP_NAME_BYTES, "%s", name.pChipName);
    return STATUS_OK;
}
