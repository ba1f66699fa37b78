#include "explain/counter_source.h"

#include "base/containers.h"
#include "base/names.h"
#include "base/paths.h"
#include "table/summary.h"

// How many times slower than usual a kernel may run once CUPTI has patched its code.
enum { MAX_SLOWDOWN = 1000 };

int counter_source_launch(const struct gathering *gathering, const struct explanation *explanation,
                          const struct launch *launch) {
    int64_t limit_ns = gathering->subject->request.timeout_ns +
                       MAX_SLOWDOWN * (int64_t)explanation->evidence.median_ns;
    return launch_run(launch, limit_ns);
}

// One cause, such as a lack of permission, is said once however many kernels it stops.
void counter_source_note_failure(const struct gathering *gathering, struct explanation *explanation,
                                 int status) {
    if (!explanation->missing)
        explanation->missing = xstrdup(failure_message());

    AUTO_FREE char *name = name_shorten(explanation->kernel, 60);
    AUTO_FREE char *note = NULL;
    if (status == STATUS_NO_GPU)
        note = xasprintf("Counters are missing: %s.", failure_message());
    else
        note = xasprintf("Counters are missing for %s: %s.", name, failure_message());

    paths_make_relative(note); // as the summary has it
    const struct table *summary = result_table(gathering->result, &summary_spec);
    for (size_t row = 0; row < summary->row_count; row++)
        if (same_text(table_text(summary, row, "message"), note))
            return;
    summary_add(gathering->result, "%s", note);
}
