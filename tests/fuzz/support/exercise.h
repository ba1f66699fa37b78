// Puts what a reader accepted through everything that users can do with it, since a bad value
// does its harm there.
#pragma once

#include "export/export.h"
#include "export/html/html.h"
#include "render/render.h"
#include "report/report.h"

static inline FILE *nowhere(void) {
    static FILE *out;
    return out ? out : (out = fopen("/dev/null", "we"));
}

static inline void exercise_result(const struct result *result, const struct trace *trace) {
    static renderer *const renderers[] = {render_text, render_csv, render_json, render_markdown};
    struct view view = view_of(result);
    view.width = 80;
    view.top = trace ? 8 : 0;
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        renderers[i](nowhere(), &view);
    export_html(nowhere(), result, trace);
}

static inline void exercise_trace(struct trace *trace) {
    trace_finish(trace);
    AUTO_RESULT struct result result = {0};
    report_build(trace, report_tables, &result);
    exercise_result(&result, trace);
    export_chrome(nowhere(), trace);
    export_perfetto(nowhere(), trace);
}
