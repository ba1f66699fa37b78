// The ways in which text output lays a table out, and what they share.
#pragma once

#include "render/render.h"

typedef void text_layout(FILE *out, const struct view *view, const struct table *table);

// Aligned columns under a title: the layout of most tables.
void layout_grid(FILE *out, const struct view *view, const struct table *table);

// layouts/NAME.c lays out the table of that name.
#define X(name) text_layout layout_##name;
#include "layouts.inc"
#undef X

enum paint { PAINT_PLAIN, PAINT_BOLD, PAINT_DIM, PAINT_WARNING };

// The terminal's code for it, or nothing if the view has no colour.
const char *paint(const struct view *view, enum paint kind);
// Users' text in that paint.
void write_painted(FILE *out, const struct view *view, enum paint kind, const char *text);

void write_title(FILE *out, const struct view *view, const struct table *table);
// Wraps users' text at spaces.
void write_paragraph(FILE *out, const char *text, int indent, int width);
// How many rows to show, and the line that says how to see the rest.
size_t text_rows(const struct view *view, const struct table *table);
void write_rows_left(FILE *out, const struct view *view, const struct table *table);
