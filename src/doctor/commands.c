#include "doctor/commands.h"

#include "base/containers.h"
#include "base/string_builder.h"
#include "table/specs.h"

#define ON_GPU (NEED(DRIVER) | NEED(GPU) | NEED(KERNELS))
#define ON_FILE (ON_GPU | NEED(TOOLKIT) | NEED(COMPILING))
#define ON_PROGRAM (ON_GPU | NEED(CUPTI) | NEED(REPLAY))

enum { MAX_LOSSES = 2 };

// What a command does without, if any of these needs is missing.
struct loss {
    unsigned needs;
    const char *text;
};

#define FEWER_CHECKS                                                                               \
    { NEED(SANITIZER), "sees fewer faults" }
#define NO_ADVICE                                                                                  \
    { NEED(SANITIZER), "recommends nothing" }
#define NO_STALLS                                                                                  \
    { NEED(CUPTI) | NEED(COUNTERS), "shows no stalls or hit rates" }
#define NO_COUNTS                                                                                  \
    { NEED(SANITIZER), "counts nothing by line" }

static const struct usage {
    const char *command;
    unsigned needs;
    struct loss losses[MAX_LOSSES];
} usages[] = {
    {"trace", NEED(DRIVER) | NEED(GPU) | NEED(CUPTI)},
    {"bench FILE", ON_FILE, {FEWER_CHECKS}},
    {"bench -- PROGRAM", ON_PROGRAM, {FEWER_CHECKS}},
    {"tune FILE", ON_FILE, {NO_ADVICE}},
    {"tune -- PROGRAM", ON_PROGRAM, {NO_ADVICE}},
    {"explain FILE", ON_FILE, {NO_STALLS, NO_COUNTS}},
    {"explain -- PROGRAM", ON_PROGRAM, {NO_STALLS, NO_COUNTS}},
    {"probe", ON_GPU},
    {"inspect", 0, {{NEED(TOOLKIT), "reads only machine code"}}},
    {"report"},
    {"export"},
    {"compare"},
};

// Gives the status, and says why it is not "yes".
static const char *judge(const struct usage *usage, struct diagnosis diagnosis,
                         struct string_list *reasons) {
    if (usage->needs & diagnosis.missing) {
        AUTO_FREE char *names = need_names(usage->needs & diagnosis.missing);
        AUTO_FREE char *reason = concat("needs ", names, NULL);
        string_list_add(reasons, reason);
        return "no";
    }

    const char *status = "yes";
    for (const struct loss *loss = usage->losses; loss < usage->losses + MAX_LOSSES; loss++) {
        unsigned missing = loss->needs & diagnosis.missing;
        unsigned in_doubt = missing ? missing : loss->needs & diagnosis.unknown;
        if (!in_doubt)
            continue;

        AUTO_FREE char *names = need_names(in_doubt);
        AUTO_FREE char *reason = concat(loss->text, " without ", names, NULL);
        string_list_add(reasons, reason);
        if (missing)
            status = "partly";
        else if (same_text(status, "yes"))
            status = "at least partly";
    }
    return status;
}

void commands_judge(struct diagnosis diagnosis, struct result *result) {
    for (const struct usage *usage = usages; usage < usages + COUNT_OF(usages); usage++) {
        AUTO_STRING_LIST struct string_list reasons = {.separator = "; "};
        const char *status = judge(usage, diagnosis, &reasons);
        table_add_row(
            result_table(result, &commands_spec),
            (struct cell[]){text_cell(usage->command), text_cell(status),
                            text_cell(reasons.count ? string_list_text(&reasons) : NULL)});
    }
}
