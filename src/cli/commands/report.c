#include "base/status.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/nvprof_compat.h"
#include "cli/output.h"
#include "cli/report_options.h"

static int run(const struct operands *operands) {
    char *const *paths = operands->program ? operands->program : operands->words;
    if (!paths[0] || (operands->program && operands->count))
        return fail(STATUS_INPUT,
                    "name the file to report on, as in `gpulap report trace1.gpulap`");
    nvprof_compat_apply();
    TRY(output_check(NULL));

    AUTO_INPUT struct input input = {0};
    TRY(input_open_to_print(paths, (size_t)countargv(paths), &input));
    return input_print(&input);
}

const struct command report_command = {
    .name = "report",
    .place = 20,
    .summary = "Print any table of a saved trace or result; needs no GPU",
    .usage = "FILE... [OPTIONS]",
    .description =
        "Reads a trace, a result that -o saved, torch.profiler's JSON (gzipped or not), or an "
        "SQLite export in Nsight Systems' schema. "
        "Several traces are merged. A trace that was cut or never finished opens as far as it is "
        "good.\n"
        "A trace's tables are summary, findings, steps, critical_path, rank_sum, what_if, "
        "line_sum, idle_sum, op_sum, call_tree, memory_sum, cuda_api_sum, "
        "cuda_gpu_kern_sum, "
        "cuda_gpu_mem_time_sum, cuda_gpu_mem_size_sum, nvtx_sum, osrt_sum, process_sum, "
        "cuda_gpu_kern_gb_sum, cuda_kern_exec_sum, nvtx_gpu_proj_sum, cuda_gpu_trace and "
        "cuda_api_trace.",
    .examples = "gpulap report run.gpulap\n"
                "gpulap report run.gpulap -r cuda_gpu_kern_sum --format csv\n"
                "gpulap report run.gpulap --what-if 'kernel:*attention*=2x'\n"
                "gpulap report rank*.pt.trace.json.gz -r line_sum,op_sum\n"
                "gpulap report run.*.gpulap --range step --kernel 'gemm*'",
    .groups = {&print_options, &filter_options, &step_options, &what_if_options, &merge_options,
               &nvprof_options},
    .run = run,
};
