#include "worker/launch.h"

#include "base/containers.h"
#include "gpu/attributes.h"
#include "worker/worker.h"

#include <inttypes.h>

enum { MAX_ATTRIBUTES = 2, MAX_PARAMETERS = 1024, PORTABLE_CLUSTER = 8 };

// A worker has one context for all its life.
static struct loaded_module {
    const struct cubin *key;
    CUmodule value;
} * loaded_modules;

static struct replaced_image {
    const struct cubin *key;
    const void *value;
} * replaced_images;

void launch_replace_image(const struct cubin *cubin, const void *image) {
    hmput(replaced_images, cubin, image);
}

int launch_load_module(const struct cubin *cubin, CUmodule *module) {
    *module = hmget(loaded_modules, cubin);
    if (*module)
        return STATUS_OK;

    const void *image = hmget(replaced_images, cubin);
    CUresult result = image ? CU(cuModuleLoadData, module, image) : CUDA_ERROR_NOT_FOUND;
    if (result != CUDA_SUCCESS)
        result = CU(cuModuleLoadData, module, cubin->image);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        return fail(STATUS_SUBJECT, "its code is for sm_%d, which this GPU does not run",
                    cubin->architecture);
    if (result == CUDA_ERROR_INVALID_IMAGE)
        return fail(STATUS_SUBJECT,
                    "the driver, for CUDA %d, refuses its code (%s); if a later CUDA compiled it, "
                    "upgrade the driver or set GPULAP_NVCC to an older nvcc",
                    driver_version() / 1000, driver_error_name(result));
    TRY(driver_check(result, "cannot load its code"));
    hmput(loaded_modules, cubin, *module);
    return STATUS_OK;
}

static bool keeps_modules;

void launch_keep_modules(void) {
    keeps_modules = true;
}

void launch_unload_modules(void) {
    for (ptrdiff_t i = 0; !keeps_modules && i < hmlen(loaded_modules); i++)
        CU(cuModuleUnload, loaded_modules[i].value);
    hmfree(loaded_modules);
}

int launch_find_code(struct launch *launch, const struct cubin *cubin, const char *symbol) {
    launch->cubin = cubin;
    launch->code = cubin_find(cubin, symbol);
    if (!launch->code)
        return fail(STATUS_SUBJECT, "its machine code cannot be read");

    TRY(launch_load_module(cubin, &launch->module));
    return CHECK_CU(cuModuleGetFunction, &launch->function, launch->module, symbol);
}

static unsigned function_attribute(CUfunction function, CUfunction_attribute attribute) {
    int value = 0;
    CU(cuFuncGetAttribute, &value, attribute, function);
    return (unsigned)value;
}

static int check_sides(CUdevice device, const char *what, const unsigned sides[3],
                       CUdevice_attribute first_limit) {
    for (int i = 0; i < 3; i++) {
        unsigned limit = (unsigned)device_attribute(device, first_limit + i);
        if (!sides[i] || sides[i] > limit)
            return fail(STATUS_SUBJECT, "illegal launch: %s.%c is %u, but must be from 1 to %u",
                        what, 'x' + i, sides[i], limit);
    }
    return STATUS_OK;
}

static int check_threads(CUdevice device, const struct launch *launch) {
    uint64_t threads = volume(launch->shape.block);
    unsigned limit = (unsigned)device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    unsigned own = function_attribute(launch->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (threads > limit)
        return fail(STATUS_SUBJECT,
                    "illegal launch: a block of %" PRIu64 " threads, where the GPU allows %u",
                    threads, limit);
    if (threads > own)
        return fail(STATUS_SUBJECT,
                    "illegal launch: a block of %" PRIu64 " threads, where the kernel's launch "
                    "bounds or its %u registers allow %u",
                    threads, function_attribute(launch->function, CU_FUNC_ATTRIBUTE_NUM_REGS), own);
    return STATUS_OK;
}

static int allow_shared_memory(CUdevice device, const struct launch *launch) {
    CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    unsigned dynamic = launch->shape.shared_bytes;
    if (dynamic <= function_attribute(launch->function, limit))
        return STATUS_OK;
    uint64_t all = function_attribute(launch->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    all += dynamic;
    int max = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (all > (uint64_t)max)
        return fail(STATUS_SUBJECT,
                    "illegal launch: %" PRIu64 " bytes of shared memory, where the GPU allows %d",
                    all, max);
    return CHECK_CU(cuFuncSetAttribute, launch->function, limit, (int)dynamic);
}

static int allow_cluster(const struct launch *launch) {
    const struct shape *shape = &launch->shape;
    uint64_t blocks = 1;
    for (int i = 0; i < 3; i++) {
        unsigned side = shape->cluster[i];
        if (!side)
            side =
                function_attribute(launch->function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i);
        if (side && shape->grid[i] % side)
            return fail(STATUS_SUBJECT,
                        "illegal launch: grid.%c is %u, which is no multiple of the cluster's %u",
                        'x' + i, shape->grid[i], side);
        blocks *= side;
    }
    if (blocks > PORTABLE_CLUSTER)
        TRY_CU(cuFuncSetAttribute, launch->function,
               CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return STATUS_OK;
}

static int check_cooperation(CUdevice device, const struct launch *launch) {
    const struct shape *shape = &launch->shape;
    int per_sm;
    TRY_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_sm, launch->function,
           (int)volume(shape->block), shape->shared_bytes);
    int max = per_sm * device_sms(device);
    if (volume(shape->grid) > (uint64_t)max)
        return fail(STATUS_SUBJECT,
                    "illegal launch: a cooperative grid of %" PRIu64
                    " blocks, where %d fit on the GPU at once",
                    volume(shape->grid), max);
    return STATUS_OK;
}

int launch_ready(const struct launch *launch, const struct stage *stage) {
    CUdevice device;
    TRY_CU(cuCtxGetDevice, &device);
    TRY(check_sides(device, "block", launch->shape.block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
    TRY(check_sides(device, "grid", launch->shape.grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
    TRY(check_threads(device, launch));
    TRY(allow_shared_memory(device, launch));
    TRY(allow_cluster(launch));
    if (launch->shape.cooperative)
        TRY(check_cooperation(device, launch));

    FOR_EACH (mirror, launch->mirrors)
        TRY(mirror_fill(mirror, stage, stage->regions[mirror->region].address, NULL));
    return STATUS_OK;
}

static unsigned list_attributes(const struct launch *launch, CUlaunchAttribute *list) {
    const struct shape *shape = &launch->shape;
    unsigned count = 0;
    if (shape->cooperative)
        list[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (shape->cluster[0])
        list[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {shape->cluster[0], shape->cluster[1], shape->cluster[2]}};
    return count;
}

int launch_enqueue(const struct launch *launch, CUstream stream) {
    const struct shape *shape = &launch->shape;
    CUlaunchAttribute attributes[MAX_ATTRIBUTES];
    CUlaunchConfig config = {.gridDimX = shape->grid[0],
                             .gridDimY = shape->grid[1],
                             .gridDimZ = shape->grid[2],
                             .blockDimX = shape->block[0],
                             .blockDimY = shape->block[1],
                             .blockDimZ = shape->block[2],
                             .sharedMemBytes = shape->shared_bytes,
                             .hStream = stream,
                             .attrs = attributes,
                             .numAttrs = list_attributes(launch, attributes)};

    size_t count = arrlenu(launch->slots), bytes = arrlenu(launch->parameters);
    bool each = count && count <= MAX_PARAMETERS;
    void *pointers[MAX_PARAMETERS];
    for (size_t i = 0; each && i < count; i++)
        pointers[i] = launch->parameters + launch->slots[i].offset;
    void *block[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->parameters,
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};

    CUresult result = CU(cuLaunchKernelEx, &config, launch->function, each ? pointers : NULL,
                         each || !bytes ? NULL : block);
    if (result != CUDA_SUCCESS)
        return fail(STATUS_SUBJECT, "illegal launch: %s (%s)", driver_error_text(result),
                    driver_error_name(result));
    return STATUS_OK;
}

static const char *likely_cause(CUresult fault) {
    switch (fault) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "; look at the buffers' sizes, the indices and the dynamic shared memory";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return "; a pointer or an index is no multiple of the access's width";
    case CUDA_ERROR_LAUNCH_FAILED:
        return "; a grid that synchronises needs --cooperative";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "; this GPU drives a display, whose watchdog ends long kernels. Use a smaller "
               "problem, or a GPU without a display";
    default:
        return "";
    }
}

int launch_run(const struct launch *launch, int64_t timeout_ns) {
    TRY_CU(cuCtxSynchronize); // so that the limit is the kernel's alone
    TRY(launch_enqueue(launch, NULL));
    worker_limit(timeout_ns);
    CUresult result = CU(cuCtxSynchronize);
    worker_limit(0);
    if (result != CUDA_SUCCESS)
        return fail(STATUS_SUBJECT, "it faulted: %s (%s)%s", driver_error_text(result),
                    driver_error_name(result), likely_cause(result));
    return STATUS_OK;
}

unsigned launch_max_shared_bytes(const struct launch *launch) {
    CUdevice device = 0;
    CU(cuCtxGetDevice, &device);
    return device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
           function_attribute(launch->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
}

const struct mirror *launch_mirror_of(const struct launch *launch, size_t region) {
    FOR_EACH (mirror, launch->mirrors)
        if (mirror->region == region)
            return mirror;
    return NULL;
}

void launch_clear(struct launch *launch) {
    arrfree(launch->parameters);
    arrfree(launch->slots);
    arrfree(launch->mirrors);
}
