#include "explain/annotate.h"

#include "base/containers.h"
#include "base/paths.h"
#include "explain/explanation.h"
#include "explain/line_counts.h"
#include "explain/listing.h"
#include "table/specs.h"

enum { MAX_GAP_LINES = 4 };

char *annotate_path(const char *path) {
    if (!path)
        return NULL;
    AUTO_FREE char *shown = xstrdup(path);
    paths_make_relative(shown);
    // A program may have been built in a folder that is not on this machine.
    return xstrdup(*shown == '/' ? lbasename(shown) : shown);
}

static void add_row(struct table *table, const struct explanation *explanation,
                    const struct line_counts *line, const struct listing *file) {
    const struct source_place *place = &line->place;
    AUTO_FREE char *shown = annotate_path(place->file);

    table_add_row(table, (struct cell[]){
                             text_cell(explanation->kernel),
                             text_cell(shown),
                             known_cell(place->file ? place->line : -1),
                             integer_cell(line->counts[COUNT_SHARED_WAVEFRONTS]),
                             integer_cell(line->counts[COUNT_SHARED_IDEAL]),
                             integer_cell(line->counts[COUNT_GLOBAL_SECTORS]),
                             integer_cell(line->counts[COUNT_GLOBAL_IDEAL]),
                             known_cell(place->file ? -1 : (int64_t)line->first->offset),
                             text_cell(explanation->entry->variant),
                             text_cell(place->file ? listing_line(file, place->line) : NULL),
                             null_cell(),
                             null_cell(),
                             null_cell(),
                             null_cell(),
                         });
}

// Lines without code, such as comments, are shown where they make only a short gap.
static void fill_gap(struct table *source, const struct explanation *explanation,
                     const struct source_place *before, const struct source_place *after,
                     const struct listing *file) {
    if (!file->lines || !same_text(before->file, after->file) ||
        after->line - before->line > MAX_GAP_LINES + 1)
        return;

    for (int number = before->line + 1; number < after->line; number++) {
        struct line_counts empty = {.place = {.file = after->file, .line = number}};
        add_row(source, explanation, &empty, file);
    }
}

static void write_rows(const struct explanation *explanation, const struct line_counts *lines,
                       struct result *result) {
    struct table *with_traffic = result_table(result, &lines_spec);
    struct table *source = result_table(result, &source_spec);
    AUTO_LISTING struct listing file = {0};

    FOR_EACH (line, lines) {
        const struct source_place *place = &line->place;
        if (place->file) {
            // gpulap may have compiled a changed copy of another size, but it did so just now.
            uint64_t expected_bytes = explanation->entry->source ? 0 : place->file_bytes;
            listing_open(&file, place->file, expected_bytes);
            if (line > lines)
                fill_gap(source, explanation, &line[-1].place, place, &file);
        }

        bool traffic =
            line_counts_traffic(line, SPACE_SHARED) || line_counts_traffic(line, SPACE_GLOBAL);
        if (traffic || (place->file && file.lines))
            add_row(source, explanation, line, &file);
        if (traffic)
            add_row(with_traffic, explanation, line, &file);
    }
}

void annotate_source(const struct explanation *explanation, struct result *result) {
    if (!explanation->evidence.known_counts)
        return;
    AUTO_ARRAY struct line_counts *lines = line_counts_list(&explanation->evidence);
    write_rows(explanation, lines, result);
}
