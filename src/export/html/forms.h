// The tables that read better in a form of their own than as a grid. Each function writes one row,
// and opens whatever that row is the first of.
#pragma once

#include "table/table.h"

#include <stdio.h>

void html_finding(FILE *out, const struct table *table, size_t row);
void html_explanation(FILE *out, const struct table *table, size_t row);
// After their last row, these two leave a <table> open, in two <div>s and in one.
void html_source_line(FILE *out, const struct table *table, size_t row);
void html_heat_map_cell(FILE *out, const struct table *table, size_t row);
