#include "counters/sampling.h"

#include "base/containers.h"
#include "counters/profiler.h"

#include <cupti_pcsampling.h>

#define SAMPLING_BLOCK(call, name, ...)                                                            \
    CUpti_PCSampling##call##Params name = {                                                        \
        .size = CUpti_PCSampling##call##ParamsSize, .ctx = sampler->context, __VA_ARGS__}
#define ATTRIBUTE(name) .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name

enum { INSTRUCTIONS_A_BUFFER = 2048, NO_STALL = -1 };

// CUPTI's usual 512 MB take a third of a second to set up.
static const size_t GPU_BUFFER_BYTES = 64 * MIB;

struct pc_sampler {
    CUcontext context;
    size_t reason_count;
    uint32_t *reasons;         // CUPTI's numbers
    int *stalls;               // for each of them: an enum stall, or NO_STALL
    CUpti_PCSamplingData held; // by CUPTI
    CUpti_PCSamplingData read;
};

// A name such as smsp__pcsamp_warps_issue_stalled_wait. Its twin that ends in _not_issued counts
// some of the same samples again.
static int stall_named(const char *name) {
    static const char *const names[STALLS] = {
        [STALL_ISSUING] = "selected",
        [STALL_NOT_SELECTED] = "not_selected",
        [STALL_DEPENDENCY] = "wait",
        [STALL_PIPE] = "math_pipe_throttle dispatch_stall",
        [STALL_MEMORY] = "long_scoreboard",
        [STALL_ON_CHIP] = "short_scoreboard",
        [STALL_MEMORY_QUEUE] = "lg_throttle",
        [STALL_ON_CHIP_QUEUE] = "mio_throttle",
        [STALL_TEXTURE_QUEUE] = "tex_throttle",
        [STALL_CONSTANT] = "imc_miss",
        [STALL_BARRIER] = "barrier",
        [STALL_FENCE] = "membar",
        [STALL_BRANCH] = "branch_resolving",
        [STALL_FETCH] = "no_instructions no_instruction",
        [STALL_TENSOR] = "gmma warpgroup_arrive",
        [STALL_DRAIN] = "drain",
        [STALL_SLEEP] = "sleeping",
    };
    static const char mark[] = "_stalled_";
    const char *reason = strstr(name, mark);
    if (!reason || ends_with(name, "_not_issued"))
        return NO_STALL;

    int stall = 0;
    while (stall < STALL_OTHER && !is_one_of(reason + strlen(mark), names[stall]))
        stall++;
    return stall;
}

static int choose_reasons(struct pc_sampler *sampler) {
    size_t count = 0;
    SAMPLING_BLOCK(GetNumStallReasons, number, .numStallReasons = &count);
    TRY_COUNTERS(cuptiPCSamplingGetNumStallReasons, &number);

    AUTO_FREE char *texts = xcalloc(count, CUPTI_STALL_REASON_STRING_SIZE);
    AUTO_FREE char **names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = texts + i * CUPTI_STALL_REASON_STRING_SIZE;
    sampler->reasons = xcalloc(count, sizeof *sampler->reasons);
    sampler->stalls = xcalloc(count, sizeof *sampler->stalls);
    SAMPLING_BLOCK(GetStallReasons, all, .numStallReasons = count,
                   .stallReasonIndex = sampler->reasons, .stallReasons = names);
    TRY_COUNTERS(cuptiPCSamplingGetStallReasons, &all);

    for (size_t i = 0; i < count; i++)
        sampler->stalls[i] = stall_named(names[i]);
    sampler->reason_count = count;
    return STATUS_OK;
}

static CUpti_PCSamplingData new_buffer(size_t reason_count) {
    CUpti_PCSamplingData buffer = {.size = sizeof buffer, .collectNumPcs = INSTRUCTIONS_A_BUFFER};
    buffer.pPcData = xcalloc(INSTRUCTIONS_A_BUFFER, sizeof *buffer.pPcData);
    for (size_t i = 0; i < INSTRUCTIONS_A_BUFFER; i++)
        buffer.pPcData[i].stallReason = xcalloc(reason_count, sizeof(CUpti_PCSamplingStallReason));
    return buffer;
}

static int configure(struct pc_sampler *sampler, unsigned period_exponent) {
    CUpti_PCSamplingConfigurationInfo settings[] = {
        {ATTRIBUTE(SAMPLING_PERIOD), .attributeData.samplingPeriodData = {period_exponent}},
        {ATTRIBUTE(STALL_REASON),
         .attributeData.stallReasonData = {sampler->reason_count, sampler->reasons}},
        {ATTRIBUTE(SAMPLING_DATA_BUFFER), .attributeData.samplingDataBufferData = {&sampler->held}},
        {ATTRIBUTE(HARDWARE_BUFFER_SIZE),
         .attributeData.hardwareBufferSizeData = {GPU_BUFFER_BYTES}},
        {ATTRIBUTE(COLLECTION_MODE),
         .attributeData.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}},
        {ATTRIBUTE(ENABLE_START_STOP_CONTROL), .attributeData.enableStartStopControlData = {1}},
    };
    SAMPLING_BLOCK(ConfigurationInfo, all, .numAttributes = COUNT_OF(settings),
                   .pPCSamplingConfigurationInfo = settings);
    TRY_COUNTERS(cuptiPCSamplingSetConfigurationAttribute, &all);
    return STATUS_OK;
}

int sampling_open(unsigned period_exponent, struct pc_sampler **opened) {
    struct pc_sampler *sampler = *opened = xcalloc(1, sizeof *sampler);
    TRY(counters_load());
    TRY_CU(cuCtxGetCurrent, &sampler->context);
    SAMPLING_BLOCK(Enable, enable);
    TRY_COUNTERS(cuptiPCSamplingEnable, &enable);

    TRY(choose_reasons(sampler));
    sampler->held = new_buffer(sampler->reason_count);
    sampler->read = new_buffer(sampler->reason_count);
    return configure(sampler, period_exponent);
}

int sampling_begin(struct pc_sampler *sampler) {
    SAMPLING_BLOCK(Start, start);
    // It takes the counters only now, and has no better word if another process holds them.
    CUptiResult result = CUPTI(cuptiPCSamplingStart, &start);
    return counters_check(result == CUPTI_ERROR_UNKNOWN ? CUPTI_ERROR_HARDWARE_BUSY : result,
                          "cuptiPCSamplingStart");
}

static void write_instruction(const struct pc_sampler *sampler, const CUpti_PCSamplingPCData *data,
                              FILE *reply) {
    struct instruction_record record = {.offset = data->pcOffset};
    for (size_t i = 0; i < data->stallReasonCount; i++) {
        const CUpti_PCSamplingStallReason *sampled = &data->stallReason[i];
        for (size_t known = 0; known < sampler->reason_count; known++)
            if (sampler->reasons[known] == sampled->pcSamplingStallReasonIndex &&
                sampler->stalls[known] != NO_STALL)
                record.samples[sampler->stalls[known]] += sampled->samples;
    }
    if (data->functionName)
        record_write(reply, data->functionName, &record);
}

int sampling_end(struct pc_sampler *sampler, FILE *reply) {
    SAMPLING_BLOCK(Stop, stop);
    TRY_COUNTERS(cuptiPCSamplingStop, &stop);

    const CUpti_PCSamplingData *read = &sampler->read;
    do {
        SAMPLING_BLOCK(GetData, get, .pcSamplingData = &sampler->read);
        TRY_COUNTERS(cuptiPCSamplingGetData, &get);
        for (size_t i = 0; i < read->totalNumPcs; i++)
            write_instruction(sampler, &read->pPcData[i], reply);
    } while (read->totalNumPcs && (read->remainingNumPcs || sampler->held.totalNumPcs));
    return STATUS_OK;
}
