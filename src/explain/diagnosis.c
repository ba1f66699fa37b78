#include "explain/diagnosis.h"

#include "base/containers.h"

const char *cause_name(enum slow_cause cause) {
#define X(id, name) name,
    static const char *const names[] = {CAUSES};
#undef X
    return names[cause];
}

void diagnosis_clear(struct diagnosis *diagnosis) {
    free(diagnosis->problem);
    free(diagnosis->fix);
}

void diagnoses_clear(struct diagnosis **list) {
    FOR_EACH (diagnosis, *list)
        diagnosis_clear(diagnosis);
    arrfree(*list);
}
