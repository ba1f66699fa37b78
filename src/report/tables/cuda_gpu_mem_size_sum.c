#include "report/report.h"
#include "report/totals.h"

static const struct column columns[] = {
    {"Total (MB)", "Total", UNIT_MB, .decimals = 3},
    {"Count", "Count", UNIT_COUNT},
    {"Avg (MB)", "Mean", UNIT_MB, .decimals = 3, .optional = true},
    {"Med (MB)", "Median", UNIT_MB, .decimals = 3},
    {"Min (MB)", "Min", UNIT_MB, .decimals = 3, .optional = true},
    {"Max (MB)", "Max", UNIT_MB, .decimals = 3, .optional = true},
    {"StdDev (MB)", "StdDev", UNIT_MB, .decimals = 3, .optional = true},
    {"Operation", "Operation", UNIT_NAME},
};

const struct table_spec cuda_gpu_mem_size_sum_spec = {
    .name = "cuda_gpu_mem_size_sum",
    .title = "Copies by size",
    TABLE_COLUMNS(columns),
};

static bool bytes_by_label(const struct trace *trace, const struct span *span, const void *unused,
                           uint32_t *key, int64_t *value) {
    (void)unused;
    const struct site *site = site_of(trace, span);
    *key = label_key(site);
    *value = (int64_t)site->bytes;
    return site_is_among(site, KIND(COPY) | KIND(MEMSET));
}

void cuda_gpu_mem_size_sum_build(const struct trace *trace, struct table *table) {
    AUTO_ARRAY struct span_group *groups =
        groups_of(trace, trace->work, label_key_count(trace), bytes_by_label, NULL);
    FOR_EACH (group, groups)
        size_summary_row(&group->totals, label_of(trace, group->first), table);
}
