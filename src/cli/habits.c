#include "cli/habits.h"

#include "base/containers.h"
#include "cli/output.h"

static bool csv, gpu_trace, api_trace, gpu_summary, api_summary;

static const struct option_spec options[] = {
    {"csv", 0, OPTION_FLAG, &csv, NULL, "The same as --format csv"},
    {"print-gpu-trace", 0, OPTION_FLAG, &gpu_trace, NULL, "The same as -r cuda_gpu_trace"},
    {"print-api-trace", 0, OPTION_FLAG, &api_trace, NULL, "The same as -r cuda_api_trace"},
    {"print-gpu-summary", 0, OPTION_FLAG, &gpu_summary, NULL,
     "The same as -r cuda_gpu_kern_sum,cuda_gpu_mem_time_sum"},
    {"print-api-summary", 0, OPTION_FLAG, &api_summary, NULL, "The same as -r cuda_api_sum"},
};

const struct option_group habit_options = OPTION_GROUP("From nvprof", options);

static const char *todays_name(const char *name) {
    static const char *const names[][2] = {
        {"cudaapisum", "cuda_api_sum"},
        {"cudaapitrace", "cuda_api_trace"},
        {"gpukernsum", "cuda_gpu_kern_sum"},
        {"gpumemsizesum", "cuda_gpu_mem_size_sum"},
        {"gpumemtimesum", "cuda_gpu_mem_time_sum"},
        {"gputrace", "cuda_gpu_trace"},
        {"kernexecsum", "cuda_kern_exec_sum"},
        {"nvtxgpuproj", "nvtx_gpu_proj_sum"},
        {"nvtxsum", "nvtx_sum"},
        {"osrtsum", "osrt_sum"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (same_text(name, names[i][0]))
            return names[i][1];
    return name;
}

void habits_apply(void) {
    static char *volatile picked; // lasts, since the new list points into it
    picked = output_picked();
    if (picked && picked[strspn(picked, " ")])
        arrfree(output.tables);
    for (char *rest = picked, *name; rest && (name = strtok_r(rest, " ", &rest));)
        arrput(output.tables, todays_name(name));
    if (gpu_summary)
        arrput(output.tables, "cuda_gpu_kern_sum,cuda_gpu_mem_time_sum");
    if (api_summary)
        arrput(output.tables, "cuda_api_sum");
    if (gpu_trace)
        arrput(output.tables, "cuda_gpu_trace");
    if (api_trace)
        arrput(output.tables, "cuda_api_trace");
    if (csv)
        output.format = FORMAT_CSV;
}
