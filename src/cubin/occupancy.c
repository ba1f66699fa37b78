#include "cubin/occupancy.h"

#include "base/names.h"
#include "base/util.h"
#include "gpu/architecture.h"
#include "table/findings.h"

#include <cuda_occupancy.h>
#include <inttypes.h>
#include <math.h>

static const struct occupancy UNKNOWN_OCCUPANCY = {.fraction = NAN};

// Of several limits that are reached together, the first here is named.
static const char *limiter_of(const cudaOccResult *result) {
    if (result->limitingFactors & OCC_LIMIT_WARPS)
        return "warps";
    if (result->limitingFactors & OCC_LIMIT_REGISTERS)
        return "registers";
    if (result->limitingFactors & OCC_LIMIT_SHARED_MEMORY)
        return "shared memory";
    if (result->limitingFactors & OCC_LIMIT_BLOCKS)
        return "blocks";
    return "barriers";
}

// A GPU with one SM, as the toolkit's calculator wants it described.
static cudaOccDeviceProp describe_device(const struct architecture *facts) {
    size_t shared_bytes = (size_t)facts->shared_kib * KIB;
    size_t reserved_bytes = (size_t)facts->reserved_shared_bytes;
    // CUDA 12 knows sm_110 only by its earlier name, which CUDA 13 takes too.
    int number = facts->number == 110 ? 101 : facts->number;
    return (cudaOccDeviceProp){
        .computeMajor = number / 10,
        .computeMinor = number % 10,
        .maxThreadsPerBlock = MAX_BLOCK_THREADS,
        .maxThreadsPerMultiprocessor = facts->max_threads,
        .regsPerBlock = SM_REGISTERS,
        .regsPerMultiprocessor = SM_REGISTERS,
        .warpSize = WARP_LANES,
        .sharedMemPerBlock = 48 * KIB,
        .sharedMemPerMultiprocessor = shared_bytes,
        .numSms = 1,
        .sharedMemPerBlockOptin = shared_bytes - reserved_bytes,
        .reservedSharedMemPerBlock = reserved_bytes,
    };
}

struct occupancy occupancy_of(const struct cubin_kernel *kernel, int architecture,
                              uint64_t block_threads, uint64_t dynamic_shared_bytes) {
    const struct architecture *facts = architecture_find(architecture);
    if (!facts)
        return UNKNOWN_OCCUPANCY;
    if (kernel->max_threads && block_threads > kernel->max_threads)
        return (struct occupancy){.fraction = 0, .blocks = 0, .limiter = "launch bounds"};

    cudaOccDeviceProp device = describe_device(facts);
    cudaOccFuncAttributes function = {.maxThreadsPerBlock = MAX_BLOCK_THREADS,
                                      .numRegs = MIN(kernel->registers, 256),
                                      .sharedSizeBytes = (size_t)kernel->shared_bytes,
                                      .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                      .maxDynamicSharedSizeBytes = dynamic_shared_bytes,
                                      .numBlockBarriers = kernel->barriers};
    cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    // A block that is too large stays too large, but fits an int.
    int threads = (int)MIN(block_threads, 2 * MAX_BLOCK_THREADS);

    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads,
                                                dynamic_shared_bytes) != CUDA_OCC_SUCCESS)
        return UNKNOWN_OCCUPANCY;

    int blocks = result.activeBlocksPerMultiprocessor;
    return (struct occupancy){
        .fraction = (double)(blocks * roundup(threads, WARP_LANES)) / facts->max_threads,
        .blocks = blocks,
        .limiter = limiter_of(&result),
    };
}

void kernels_add(struct result *result, const struct cubin_kernel *kernel, int architecture,
                 const struct shape *shape) {
    struct occupancy occupancy =
        occupancy_of(kernel, architecture, volume(shape->block), shape->shared_bytes);
    char target[16];
    snprintf(target, sizeof target, "sm_%d", architecture);
    AUTO_FREE char *name = name_without_signature(kernel->name);
    struct label block = format_sides(shape->block);

    table_add_row(result_table(result, &kernels_spec),
                  (struct cell[]){
                      text_cell(name),
                      text_cell(target),
                      integer_cell(kernel->registers),
                      integer_cell(kernel->shared_bytes),
                      integer_cell(shape->shared_bytes),
                      integer_cell(kernel->constant_bytes),
                      integer_cell(kernel->stack_bytes),
                      known_cell(kernel->spill_bytes),
                      integer_cell((int64_t)kernel->code_bytes),
                      text_cell(block.text),
                      known_cell(occupancy.limiter ? occupancy.blocks : -1),
                      real_cell(occupancy.fraction),
                      text_cell(occupancy.limiter),
                      text_cell(kernel->name),
                  });
}

void kernels_add_findings(struct result *result, const char *subject, bool empty,
                          int64_t spill_bytes, int registers) {
    struct table *findings = result_table(result, &findings_spec);
    if (empty)
        findings_add(findings, "empty-kernel", subject, COST_UNKNOWN,
                     "Its machine code does nothing: the compiler removes work whose result is "
                     "never stored, so its time is that of a bare launch. Write the result to "
                     "global memory.");
    if (spill_bytes > 0)
        findings_add(findings, "spills", subject, COST_UNKNOWN,
                     "With %d registers a thread, %" PRId64 " bytes of stores and loads spill to "
                     "local memory, which is as slow as global. Keep fewer values alive (smaller "
                     "tiles, less unrolling), or loosen __launch_bounds__ or -maxrregcount.",
                     registers, spill_bytes);
}
