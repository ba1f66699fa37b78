#include "counters/range.h"

#include "base/containers.h"
#include "counters/profiler.h"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <math.h>

static const char RANGE_CYCLES[] = "sm__cycles_elapsed.max",
                  BUSY_CYCLES[] = "sm__cycles_active.max";

// Its index among the metrics to read, to which it is added if it is new.
static size_t metric_index(struct range_profiler *profiler, const char *name) {
    size_t i = 0;
    while (i < arrlenu(profiler->names) && !same_text(profiler->names[i], name))
        i++;
    if (i == arrlenu(profiler->names))
        arrput(profiler->names, name);
    return i;
}

int range_plan(struct range_profiler *profiler, const struct catalogue *catalogue,
               const struct metric_formula *formulas) {
    profiler->catalogue = catalogue;
    profiler->formulas = formulas;

    // The CUPTI of CUDA 12 makes no range for our launches by itself.
    const uint32_t cuda_13 = 130000;
    uint32_t version;
    TRY_CUPTI(cuptiGetVersion, &version);
    profiler->marks_range = version < cuda_13;
    if (profiler->marks_range) {
        metric_index(profiler, RANGE_CYCLES);
        metric_index(profiler, BUSY_CYCLES);
    }

    FOR_EACH (formula, formulas) {
        FOR_EACH (term, formula->terms)
            metric_index(profiler, *term);
        if (formula->divisor)
            metric_index(profiler, formula->divisor);
    }

    CUPTI_BLOCK(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = catalogue->host,
                .ppMetricNames = profiler->names, .numMetrics = arrlenu(profiler->names));
    TRY_COUNTERS(cuptiProfilerHostConfigAddMetrics, &add);

    CUPTI_BLOCK(CUpti_Profiler_Host_GetConfigImageSize_Params, size,
                .pHostObject = catalogue->host);
    TRY_COUNTERS(cuptiProfilerHostGetConfigImageSize, &size);
    profiler->config_bytes = size.configImageSize;
    profiler->config = xcalloc(1, profiler->config_bytes);
    CUPTI_BLOCK(CUpti_Profiler_Host_GetConfigImage_Params, image, .pHostObject = catalogue->host,
                .configImageSize = profiler->config_bytes, .pConfigImage = profiler->config);
    TRY_COUNTERS(cuptiProfilerHostGetConfigImage, &image);
    return STATUS_OK;
}

static int enable(struct range_profiler *profiler) {
    CUPTI_BLOCK_UP_TO(pRangeProfilerObject, CUpti_RangeProfiler_Enable_Params, on);
    TRY_CU(cuCtxGetCurrent, &on.ctx);
    TRY_COUNTERS(cuptiRangeProfilerEnable, &on);
    profiler->object = on.pRangeProfilerObject;
    return STATUS_OK;
}

// The caller frees the data.
static int configure(struct range_profiler *profiler, unsigned char **data, size_t *bytes) {
    CUPTI_BLOCK(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
                .pRangeProfilerObject = profiler->object, .pMetricNames = profiler->names,
                .numMetrics = arrlenu(profiler->names), .maxNumOfRanges = 1,
                .maxNumRangeTreeNodes = 1);
    TRY_COUNTERS(cuptiRangeProfilerGetCounterDataSize, &size);

    *bytes = size.counterDataSize;
    *data = xcalloc(1, *bytes);
    CUPTI_BLOCK(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, image,
                .pRangeProfilerObject = profiler->object, .counterDataSize = *bytes,
                .pCounterData = *data);
    TRY_COUNTERS(cuptiRangeProfilerCounterDataImageInitialize, &image);

    CUPTI_BLOCK(CUpti_RangeProfiler_SetConfig_Params, config,
                .pRangeProfilerObject = profiler->object, .configSize = profiler->config_bytes,
                .pConfig = profiler->config, .counterDataImageSize = *bytes,
                .pCounterDataImage = *data,
                .range = profiler->marks_range ? CUPTI_UserRange : CUPTI_AutoRange,
                .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                .minNestingLevel = 1, .targetNestingLevel = 1);
    TRY_COUNTERS(cuptiRangeProfilerSetConfig, &config);
    return STATUS_OK;
}

static int launch_in_range(const struct range_profiler *profiler, const struct range_work *work) {
    if (!profiler->marks_range)
        return work->launch(work->argument);

    CUPTI_BLOCK(CUpti_RangeProfiler_PushRange_Params, push,
                .pRangeProfilerObject = profiler->object, .pRangeName = "launch");
    CUPTI_BLOCK(CUpti_RangeProfiler_PopRange_Params, pop, .pRangeProfilerObject = profiler->object);
    TRY_COUNTERS(cuptiRangeProfilerPushRange, &push);
    TRY(work->launch(work->argument));
    TRY_COUNTERS(cuptiRangeProfilerPopRange, &pop);
    return STATUS_OK;
}

// The GPU has only so many counters, so CUPTI reads a few in each pass and asks for the launch to
// be repeated until it has them all.
static int run_passes(struct range_profiler *profiler, const struct range_work *work) {
    CUPTI_BLOCK(CUpti_RangeProfiler_Start_Params, start, .pRangeProfilerObject = profiler->object);
    CUPTI_BLOCK(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = profiler->object);
    while (!stop.isAllPassSubmitted) {
        TRY(work->restore(work->argument));
        TRY_COUNTERS(cuptiRangeProfilerStart, &start);
        TRY(launch_in_range(profiler, work));
        TRY_COUNTERS(cuptiRangeProfilerStop, &stop);
    }

    CUPTI_BLOCK(CUpti_RangeProfiler_DecodeData_Params, decode,
                .pRangeProfilerObject = profiler->object);
    TRY_COUNTERS(cuptiRangeProfilerDecodeData, &decode);
    return STATUS_OK;
}

double range_shorten_metric(const char *name, double value, double share) {
    AUTO_FREE char *base = copy_until(name, ".");
    const char *suffix = name + strlen(base);
    bool is_time = strstr(base, "cycles_elapsed") || strstr(base, "gpu__time");
    bool is_rate = strstr(suffix, "_elapsed") || strstr(suffix, ".per_second");
    if (strstr(suffix, ".peak_sustained")) // which is what could be done, and not what was
        return strstr(suffix, "_elapsed") && !strstr(suffix, ".per_") ? value * share : value;
    if (is_time == is_rate)
        return value;
    return is_time ? value * share : value / share;
}

// A marked range lasts until the host has seen the kernel end, some 80 µs later. Its metrics become
// those of a range like CUPTI's own, which is a few thousand cycles longer than the kernel.
static void leave_out_idle_time(struct range_profiler *profiler, double *metrics) {
    const double margin_cycles = 4000;
    double share = (metrics[metric_index(profiler, BUSY_CYCLES)] + margin_cycles) /
                   metrics[metric_index(profiler, RANGE_CYCLES)];
    for (size_t i = 0; share < 1 && i < arrlenu(profiler->names); i++)
        metrics[i] = range_shorten_metric(profiler->names[i], metrics[i], share);
}

static double evaluate(struct range_profiler *profiler, const struct metric_formula *formula,
                       const double *metrics) {
    double sum = formula->terms ? 0 : NAN;
    FOR_EACH (term, formula->terms)
        sum += metrics[metric_index(profiler, *term)];

    double divisor = formula->divisor ? metrics[metric_index(profiler, formula->divisor)] : 1;
    return formula->scale * sum / divisor;
}

int range_measure(struct range_profiler *profiler, const struct range_work *work, double *values) {
    if (!profiler->object)
        TRY(enable(profiler));

    AUTO_FREE unsigned char *data = NULL;
    size_t bytes;
    TRY(configure(profiler, &data, &bytes));
    TRY(run_passes(profiler, work));

    CUPTI_BLOCK(CUpti_RangeProfiler_GetCounterDataInfo_Params, found, .pCounterDataImage = data,
                .counterDataImageSize = bytes);
    TRY_COUNTERS(cuptiRangeProfilerGetCounterDataInfo, &found);
    if (!found.numTotalRanges)
        return fail(STATUS_NO_GPU,
                    "%s did not see the launch; set GPULAP_CUPTI to the CUPTI of the driver's own "
                    "CUDA release",
                    cupti_path());

    AUTO_FREE double *metrics = xcalloc(arrlenu(profiler->names), sizeof *metrics);
    CUPTI_BLOCK(CUpti_Profiler_Host_EvaluateToGpuValues_Params, read,
                .pHostObject = profiler->catalogue->host, .pCounterDataImage = data,
                .counterDataImageSize = bytes, .ppMetricNames = profiler->names,
                .numMetrics = arrlenu(profiler->names), .pMetricValues = metrics);
    TRY_COUNTERS(cuptiProfilerHostEvaluateToGpuValues, &read);
    if (profiler->marks_range)
        leave_out_idle_time(profiler, metrics);

    FOR_EACH (formula, profiler->formulas)
        *values++ = evaluate(profiler, formula, metrics);
    return STATUS_OK;
}
