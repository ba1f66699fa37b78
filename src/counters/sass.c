#include "counters/sass.h"

#include "base/containers.h"
#include "counters/profiler.h"

#include <cupti_sass_metrics.h>

static const struct {
    enum instruction_count count;
    const char *name;
    bool optional;
} metrics[] = {
    {COUNT_SHARED_WAVEFRONTS, "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared"},
    {COUNT_SHARED_IDEAL, "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"},
    {COUNT_GLOBAL_SECTORS, "smsp__sass_sectors_mem_global"},
    {COUNT_GLOBAL_IDEAL, "smsp__sass_sectors_mem_global_ideal"},
    {COUNT_RUNS, "smsp__sass_inst_executed", .optional = true},
    {COUNT_LANES, "smsp__sass_thread_inst_executed", .optional = true},
    {COUNT_LANES_ON, "smsp__sass_thread_inst_executed_pred_on", .optional = true},
    {COUNT_GLOBAL_LINES, "smsp__sass_l1tex_tags_mem_global", .optional = true},
    {COUNT_LOCAL_SECTORS, "smsp__sass_sectors_mem_local", .optional = true},
};

// Those that this chip has, and what each of them counts.
static CUpti_SassMetrics_Config chosen[COUNT_OF(metrics)];
static enum instruction_count chosen_counts[COUNT_OF(metrics)];
static size_t chosen_count;

int sass_begin(void) {
    char chip[CHIP_NAME_BYTES];
    TRY(counters_start(chip));

    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        CUPTI_BLOCK(CUpti_SassMetrics_GetProperties_Params, metric, .pChipName = chip,
                    .pMetricName = metrics[i].name);
        CUptiResult result = CUPTI(cuptiSassMetricsGetProperties, &metric);
        if (result && metrics[i].optional)
            continue;
        TRY(counters_check(result, "cuptiSassMetricsGetProperties"));
        chosen[chosen_count].metricId = metric.metric.metricId;
        chosen_counts[chosen_count++] = metrics[i].count;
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
    struct instruction_record instruction = {.offset = record->pcOffset};
    bool counted = false;
    for (size_t i = 0; i < value_count; i++) {
        const CUpti_SassMetrics_InstanceValue *value = &record->pInstanceValues[i];
        for (size_t kind = 0; kind < chosen_count; kind++)
            if (value->metricId == chosen[kind].metricId)
                instruction.counts[chosen_counts[kind]] += (int64_t)value->value;
        if (value->value)
            counted = true;
    }

    if (counted && record->functionName)
        record_write(reply, record->functionName, &instruction);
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
