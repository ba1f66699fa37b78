// Tables out, in each format. Renderers leave write errors on the stream for the caller to check.
#pragma once

#include "base/text.h"
#include "table/result.h"

#include <stdio.h>

// Which part of a result to print, and how.
struct view {
    const json_t *context;
    const struct table *tables[MAX_TABLES];
    size_t table_count;
    size_t top;      // rows of each table; 0 for all
    bool overview;   // the user picked no tables: text leaves out the empty ones
    bool one_screen; // text shows only the first few rows of each table
    int width;       // of the terminal
    bool colour;
};

// All of a result.
struct view view_of(const struct result *result);
size_t view_rows(const struct view *view, const struct table *table);

// A real cell to its column's decimals. Ties go up, unlike printf's.
double rounded(struct cell cell, const struct column *column);
// A number in full, as CSV and Markdown show it.
void write_number(FILE *out, struct cell cell, const struct column *column);
// The same in units that a person can read, as text and the report page show it.
struct label format_number(struct cell cell, const struct column *column);

typedef void renderer(FILE *out, const struct view *view);

void render_text(FILE *out, const struct view *view);
void render_csv(FILE *out, const struct view *view);
void render_json(FILE *out, const struct view *view);
void render_markdown(FILE *out, const struct view *view);

// Saves all of a result as JSON.
int result_save(const struct result *result, const char *path, bool replace);
