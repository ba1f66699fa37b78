// What the rules advise, and how that becomes the ranked findings.
//
// A rule does not estimate what its advice is worth. It says how the lags of the run's graph would
// change, and a replay does the rest.
#pragma once

#include "report/run/run.h"
#include "table/table.h"
#include "trace/overlay.h"

enum advice_kind {
    ADVICE_SAVES_TIME, // left out if it saves too little
    ADVICE_ON_ERROR,   // comes first, and has no saving
    ADVICE_ON_TIMING,  // the program measures itself wrongly; kept whatever it saves
};

// Where two pieces of advice would save the same time, the one whose turn is earlier gets it.
// Within a turn, that is the one that saves more.
enum advice_turn { TURN_FIRST = -1, TURN_USUAL, TURN_LAST };

struct lag_edit {
    uint32_t edge;
    int64_t lag_ns;
};

struct advice {
    const char *rule;
    enum advice_kind kind;
    enum advice_turn turn;
    int64_t cost_ns;        // the time that the problem itself takes, or COST_UNKNOWN
    struct lag_edit *edits; // an stb_ds array
    // Its line is the finding's. If it is NULL or has none, that is the line with the most edits.
    const struct span *place;
    uint32_t stack;        // gives the line instead, for what is no span
    int64_t moment_ns;     // and when that happened
    int64_t max_saving_ns; // 0 for no limit
    double min_share;      // of the steps' time that it must save, if that is more than usual
    bool in_start_up;      // so its saving is not spread over the steps

    // advise() and advice_rank() set these.
    char *subject, *message;
    int64_t saving_ns;
    const char *row_message; // the table's own copy, once it is a finding
};

// Whether a text holds any of these words, which spaces separate.
bool has_any(const char *text, const char *words);
// The same for the name of the work's GPU.
bool runs_on(const struct run *run, const struct span *work, const char *models);

// Adds an edit, if it would shorten the edge.
void shorten(struct lag_edit **edits, const struct run *run, const struct edge *edge,
             int64_t lag_ns);

// An edit counts for the time that it takes off. That of a cut edge is not known.
static inline int64_t edit_weight(const struct run *run, const struct lag_edit *edit) {
    return edit->lag_ns == EDGE_CUT ? 1 : run->graph.edges[edit->edge].lag_ns - edit->lag_ns;
}

// Whether the edits lie in only one or two of a loop's steps, as those for a checkpoint do. Such a
// cost makes those steps odd, and says nothing about the others.
bool edits_are_rare(const struct run *run, const struct lag_edit *edits);

// Adds to an stb_ds array, which takes the edits over. The message says what happened and what to
// change.
void advise(struct advice **list, struct advice advice, const char *subject, const char *format,
            ...) __attribute__((format(printf, 4, 5)));

// Adds a row to the findings table for each advice that is worth it, and frees the list.
// `overlay` is NULL, or gets the findings' occurrences.
void advice_rank(const struct run *run, struct advice *list, struct table *findings,
                 struct overlay *overlay);
void advice_free(struct advice *list);
