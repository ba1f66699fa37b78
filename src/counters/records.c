#include "counters/records.h"

#include <string.h>

void record_write(FILE *reply, const char *function, const struct instruction_record *record) {
    fwrite(record, sizeof *record, 1, reply);
    fwrite(function, strlen(function) + 1, 1, reply);
}

bool record_read(const char **at, const char *end, const char **function,
                 struct instruction_record *record) {
    if (end - *at <= (long)sizeof *record)
        return false;
    *function = *at + sizeof *record;
    const char *last = memchr(*function, '\0', (size_t)(end - *function));
    if (!last)
        return false;

    memcpy(record, *at, sizeof *record);
    *at = last + 1;
    return true;
}
