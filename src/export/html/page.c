#include "export/html/page.h"

#include "base/status.h"
#include "base/text.h"
#include "export/html/markup.h"
#include "export/html/tables.h"
#include "export/html/timeline.h"
#include "render/json.h"
#include "table/specs.h"

// A trace's timeline gets the room that its text, tables and scripts leave.
enum { TRACE_PAGE_BYTES = 10000000, SCRIPTS_BYTES = 200000, MIN_TIMELINE_BYTES = 1000000 };
enum { TRACE_TABLES_BYTES = 1200000, RESULT_TABLES_BYTES = 6000000 };

extern const char page_css[], page_js[], timeline_data_js[], stacks_js[], memory_js[], steps_js[],
    overlay_js[], timeline_js[], trace_js[], charts_js[], chart_library_js[],
    chart_library_licence[];

// These come first, in this order; then the figures, and the other tables.
#define ANSWERS "busiest findings source explanations heat_map"
// The tables that charts.js draws.
#define CHARTED "timings samples probes changes roofline"

// Nothing can be fetched or sent, even if some text were ever taken for markup.
static const char head[] =
    "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'; form-action "
    "'none'\">\n";

static void write_title(FILE *out, const struct result *result) {
    const char *command = result_text(result, "command"), *program = result_text(result, "program");
    fputs("gpulap ", out);
    html_text(out, command ? command : "result");
    if (program) {
        fputs(": ", out);
        html_text(out, program);
    }
}

static void write_header(FILE *out, const struct result *result) {
    fputs("<header><h1>", out);
    write_title(out, result);
    fputs("</h1><dl>", out);

    const char *key;
    json_t *value;
    json_object_foreach (result->context, key, value) {
        if (!json_is_string(value) || is_one_of(key, "command program shown"))
            continue;
        fputs("<div><dt>", out);
        html_text(out, key);
        fputs("<dd>", out);
        html_text(out, json_string_value(value));
        fputs("</div>", out);
    }
    fputs("</dl>\n", out);

    const struct table *summary = result_find(result, "summary");
    for (size_t row = 0; summary && row < summary->row_count; row++) {
        fputs("<p>", out);
        html_text(out, table_text(summary, row, "message"));
        fputs("</p>\n", out);
    }
    fputs("</header>\n", out);
}

static bool is_among(const struct table *table, const char *names) {
    return is_one_of(table->spec->name, names);
}

static void write_body(FILE *out, const struct result *result, bool timeline) {
    size_t budget_bytes =
        (timeline ? TRACE_TABLES_BYTES : RESULT_TABLES_BYTES) / MAX(result->table_count, 1);
    write_header(out, result);
    fputs("<main><div id=overview>\n", out);

    char answers[] = ANSWERS;
    for (char *rest = answers, *name; (name = strsep(&rest, " "));) {
        const struct table *table = result_find(result, name);
        if (table && (table->row_count || table->spec == &findings_spec))
            html_table(out, table, budget_bytes);
    }

    fputs("</div><div id=figures></div>\n", out);
    for (size_t i = 0; i < result->table_count; i++)
        if (result->tables[i].row_count && !is_among(&result->tables[i], "summary " ANSWERS))
            html_table(out, &result->tables[i], budget_bytes);
    fputs("</main>\n", out);
}

static void write_script(FILE *out, const char *code) {
    fprintf(out, "<script>\n%s</script>\n", code);
}

static void write_charts(FILE *out, const struct result *result) {
    struct view view = {.context = result->context};
    for (size_t i = 0; i < result->table_count; i++)
        if (result->tables[i].row_count && is_among(&result->tables[i], CHARTED))
            view.tables[view.table_count++] = &result->tables[i];
    if (!view.table_count)
        return;

    AUTO_FREE char *json = NULL;
    size_t bytes;
    FILE *memory = open_memstream(&json, &bytes);
    render_json(memory, &view);
    fclose(memory);

    fputs("<script id=result type=application/json>", out);
    for (const char *at = json; *at; at++) {
        if (*at == '<') // or a name could end the script
            fputs("\\u003c", out);
        else
            fputc_unlocked(*at, out);
    }

    fputs("</script>\n<footer><details><summary>The charts are drawn by Chart.js</summary><pre>",
          out);
    html_text(out, chart_library_licence);
    fputs("</pre></details></footer>\n", out);
    write_script(out, chart_library_js);
    write_script(out, charts_js);
}

// Base 64 makes four bytes of three.
static size_t timeline_budget_bytes(size_t body_bytes) {
    int64_t room_bytes = TRACE_PAGE_BYTES - SCRIPTS_BYTES - (int64_t)body_bytes;
    return (size_t)MAX(room_bytes / 4 * 3, MIN_TIMELINE_BYTES);
}

int export_html(FILE *out, const struct result *result, const struct trace *trace,
                const struct overlay *overlay) {
    fprintf(out, "%s<title>", head);
    write_title(out, result);
    fprintf(out, "</title>\n<style>\n%s</style>\n", page_css);

    // The tables measure themselves with ftell(), which a pipe would not answer.
    AUTO_FREE char *body = NULL;
    size_t bytes;
    FILE *memory = open_memstream(&body, &bytes);
    write_body(memory, result, trace != NULL);
    fclose(memory);
    fwrite(body, 1, bytes, out);

    write_script(out, page_js);
    write_charts(out, result);
    if (trace) {
        fputs("<script id=spans type=text/plain>", out);
        html_timeline(out, trace, overlay, timeline_budget_bytes(bytes));
        fputs("</script>\n", out);
        write_script(out, timeline_data_js);
        write_script(out, stacks_js);
        write_script(out, memory_js);
        write_script(out, steps_js);
        write_script(out, overlay_js);
        write_script(out, timeline_js);
        write_script(out, trace_js);
    }
    fputs("</html>\n", out);
    return STATUS_OK;
}
