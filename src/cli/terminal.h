// The terminal's width and colour, and what gpulap says on standard error.
#pragma once

#include <stdbool.h>
#include <stdio.h>

int terminal_width(FILE *out);
bool terminal_has_colour(FILE *out);

// A line that starts with "gpulap: ". Users' text in it is escaped.
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Says how long work is going. A terminal shows one line that changes; a log gets a line every few
// seconds, so short work leaves none. It is cheap to call often.
void progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_clear(void);
