#include "counters/sass.h"

#include "base/containers.h"
#include "counters/profiler.h"

#if __has_include(<cupti_sass_metrics.h>)
#include <cupti_sass_metrics.h>

static const char *const metric_names[SASS_COUNTS] = {
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
    "smsp__sass_sectors_mem_global",
    "smsp__sass_sectors_mem_global_ideal",
    "smsp__sass_inst_executed_op_shared_ld",
    "smsp__sass_inst_executed_op_shared_st",
    "smsp__sass_inst_executed_op_global_ld",
    "smsp__sass_inst_executed_op_global_st",
};

static CUpti_SassMetrics_Config chosen[SASS_COUNTS];
static size_t chosen_count;

int sass_begin(void) {
    char chip[CHIP_NAME_BYTES];
    TRY(counters_start(chip));
    for (; chosen_count < SASS_COUNTS; chosen_count++) {
        CUPTI_BLOCK(CUpti_SassMetrics_GetProperties_Params, metric, .pChipName = chip,
                    .pMetricName = metric_names[chosen_count]);
        CUptiResult result = CUPTI(cuptiSassMetricsGetProperties, &metric);
        if (result && chosen_count > GLOBAL_IDEAL)
            break;
        TRY(counters_check(result, "cuptiSassMetricsGetProperties"));
        chosen[chosen_count].metricId = metric.metric.metricId;
    }
    CUdevice device;
    TRY_CU(cuCtxGetDevice, &device);
    CUPTI_BLOCK(CUpti_SassMetricsSetConfig_Params, config, .numOfMetricConfig = chosen_count,
                .pConfigs = chosen, .deviceIndex = (uint32_t)device);
    TRY_COUNTERS(cuptiSassMetricsSetConfig, &config);
    CUPTI_BLOCK(CUpti_SassMetricsEnable_Params, enable, .enableLazyPatching = true);
    TRY_COUNTERS(cuptiSassMetricsEnable, &enable);
    return STATUS_OK;
}

static void write_record(FILE *reply, const CUpti_SassMetrics_Data *record, size_t value_count) {
    struct instruction instruction = {.offset = record->pcOffset};
    bool counted = false;
    for (size_t i = 0; i < value_count; i++) {
        const CUpti_SassMetrics_InstanceValue *value = &record->pInstanceValues[i];
        for (size_t kind = 0; kind < chosen_count; kind++)
            if (value->metricId == chosen[kind].metricId)
                instruction.counts[kind] += (int64_t)value->value;
        counted |= value->value != 0;
    }
    if (counted) {
        fwrite(&instruction, sizeof instruction, 1, reply);
        fprintf(reply, "%s%c", record->functionName ? record->functionName : "", '\0');
    }
}

int sass_end(FILE *reply) {
    CUPTI_BLOCK(CUpti_SassMetricsGetDataProperties_Params, size);
    TRY_COUNTERS(cuptiSassMetricsGetDataProperties, &size);
    size_t count = size.numOfPatchedInstructionRecords, values_each = size.numOfInstances;
    if (!count)
        return STATUS_OK;
    AUTO_FREE CUpti_SassMetrics_Data *records = xcalloc(count, sizeof *records);
    AUTO_FREE CUpti_SassMetrics_InstanceValue *values =
        xcalloc(count * values_each, sizeof *values);
    for (size_t i = 0; i < count; i++)
        records[i] = (CUpti_SassMetrics_Data){.structSize = sizeof *records,
                                              .pInstanceValues = values + i * values_each};
    CUPTI_BLOCK(CUpti_SassMetricsFlushData_Params, flush, .numOfPatchedInstructionRecords = count,
                .numOfInstances = values_each, .pMetricsData = records);
    TRY_COUNTERS(cuptiSassMetricsFlushData, &flush);
    for (size_t i = 0; i < count; i++)
        write_record(reply, &records[i], values_each);
    return STATUS_OK;
}
#else
int sass_begin(void) {
    return fail(STATUS_NO_GPU, "this gpulap was built with a toolkit whose CUPTI cannot count by "
                               "instruction; build it with CUDA 12.6 or later");
}

int sass_end(FILE *reply) {
    (void)reply;
    return sass_begin();
}
#endif

static int compare_instructions(const void *a, const void *b) {
    const struct instruction *left = a, *right = b;
    int functions = strcmp(left->function, right->function);
    return functions ? functions : COMPARE(left->offset, right->offset);
}

struct instruction *sass_read(const char *reply, size_t bytes) {
    AUTO_ARRAY struct instruction *records = NULL;
    for (size_t at = 0; at + sizeof *records < bytes;) {
        struct instruction *record = memcpy(arraddnptr(records, 1), reply + at, sizeof *record);
        record->function = reply + at + sizeof *record;
        at += sizeof *record + strlen(record->function) + 1;
    }
    // CUPTI gives each of an instruction's counts in a record of its own.
    SORT_ARRAY(records, compare_instructions);
    struct instruction *instructions = NULL;
    FOR_EACH (record, records) {
        if (!instructions || compare_instructions(&arrlast(instructions), record) != 0)
            arrput(instructions, ((struct instruction){record->function, record->offset}));
        for (int kind = 0; kind < SASS_COUNTS; kind++)
            arrlast(instructions).counts[kind] += record->counts[kind];
    }
    return instructions;
}
