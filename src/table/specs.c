#include "table/specs.h"

#include "base/util.h"

static const struct table_spec *const specs[] = {
#define X(name) &name##_spec,
#include "specs.inc"
#undef X
};

const struct table_spec *spec_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        if (same_text(specs[i]->name, name))
            return specs[i];
    return NULL;
}
