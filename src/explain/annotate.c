#include "explain/annotate.h"

#include "base/containers.h"
#include "explain/explanation.h"
#include "explain/listing.h"
#include "explain/stalls.h"
#include "table/specs.h"
#include "trace/source_path.h"

#include <math.h>
#include <unistd.h>

enum { MAX_GAP_LINES = 4 };

char *annotate_path(const char *path) {
    if (!path)
        return NULL;
    AUTO_FREE char *here = getcwd(NULL, 0);
    return xstrdup(source_path_of(path, here).shown);
}

// What the rows of one kernel share.
struct annotation {
    const struct explanation *explanation;
    double samples;        // NaN if there are none
    struct listing *files; // stb_ds array of those that have been read
    struct listing file;   // one of them, for the next rows
};

static struct cell count_cell(const struct annotation *annotation, const struct line_counts *line,
                              enum instruction_count count) {
    bool known = evidence_knows(&annotation->explanation->evidence, count);
    return known ? integer_cell(line->counts[count]) : null_cell();
}

// A line's runs are those of its instructions, added up. Runs without lanes are only estimates.
static void add_row(struct table *table, struct annotation *annotation,
                    const struct line_counts *line) {
    const struct explanation *explanation = annotation->explanation;
    const struct source_place *place = &line->place;
    const struct instruction *hottest = line->hottest;
    const int64_t *counts = line->counts;
    bool is_instruction = table->spec == &instructions_spec || !place->file;
    AUTO_FREE char *path = annotate_path(place->file);

    table_add_row(
        table,
        (struct cell[]){
            text_cell(explanation->kernel),
            text_cell(path),
            known_cell(place->file ? place->line : -1),
            count_cell(annotation, line, COUNT_SHARED_WAVEFRONTS),
            count_cell(annotation, line, COUNT_SHARED_IDEAL),
            count_cell(annotation, line, COUNT_GLOBAL_SECTORS),
            count_cell(annotation, line, COUNT_GLOBAL_IDEAL),
            known_cell(is_instruction ? (int64_t)hottest->offset : -1),
            text_cell(explanation->entry->variant),
            text_cell(place->file ? listing_line(&annotation->file, place->line) : NULL),
            real_cell(line->samples / annotation->samples),
            text_cell(explanation->evidence.sampled ? line_counts_stall(line) : NULL),
            known_cell(counts[COUNT_LANES] ? counts[COUNT_RUNS] : -1),
            real_cell(counts[COUNT_LANES] ? (double)counts[COUNT_LANES] / (double)counts[COUNT_RUNS]
                                          : NAN),
            text_cell(hottest ? hottest->function : NULL),
            text_cell(hottest ? hottest->text : NULL),
        });
}

static void open_file(struct annotation *annotation, const struct source_place *place) {
    if (!place->file)
        return;
    FOR_EACH (file, annotation->files) {
        if (same_text(file->path, place->file)) {
            annotation->file = *file;
            return;
        }
    }

    // gpulap may have compiled a changed copy of another size, but it did so just now.
    uint64_t expected_bytes = annotation->explanation->entry->source ? 0 : place->file_bytes;
    annotation->file = (struct listing){0};
    listing_open(&annotation->file, place->file, expected_bytes);
    arrput(annotation->files, annotation->file);
}

// Lines without code, such as comments, are shown where they make only a short gap.
static void fill_gap(struct table *source, struct annotation *annotation,
                     const struct source_place *before, const struct source_place *after) {
    if (!after->file || !annotation->file.lines || !same_text(before->file, after->file) ||
        after->line - before->line > MAX_GAP_LINES + 1)
        return;

    for (int number = before->line + 1; number < after->line; number++)
        add_row(source, annotation,
                &(struct line_counts){.place = {.file = after->file, .line = number}});
}

static void write_lines(struct annotation *annotation, const struct line_counts *lines,
                        struct result *result) {
    FOR_EACH (line, lines) {
        struct table *source = result_table(result, &source_spec);
        open_file(annotation, &line->place);
        if (line > lines)
            fill_gap(source, annotation, &line[-1].place, &line->place);

        bool matters = line->samples || line_counts_traffic(line, SPACE_SHARED) ||
                       line_counts_traffic(line, SPACE_GLOBAL);
        if (matters || (line->place.file && annotation->file.lines))
            add_row(source, annotation, line);
        if (matters)
            add_row(result_table(result, &lines_spec), annotation, line);
    }
}

static void write_instructions(struct annotation *annotation, struct table *table) {
    FOR_EACH (instruction, annotation->explanation->evidence.instructions) {
        struct line_counts line = line_counts_of(instruction);
        if (!line.samples && !line.counts[COUNT_LANES])
            continue;
        open_file(annotation, &line.place);
        add_row(table, annotation, &line);
    }
}

void annotate_source(const struct explanation *explanation, const struct line_counts *lines,
                     struct result *result) {
    double samples = stalls_in_kernel(&explanation->evidence);
    if (!explanation->evidence.known_counts && !samples)
        return;

    struct annotation annotation = {.explanation = explanation, .samples = samples ? samples : NAN};
    write_lines(&annotation, lines, result);
    write_instructions(&annotation, result_table(result, &instructions_spec));
    FOR_EACH (file, annotation.files)
        listing_clear(file);
    arrfree(annotation.files);
}
