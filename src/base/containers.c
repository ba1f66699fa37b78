#define STB_DS_IMPLEMENTATION
#include "base/containers.h"

bool names_include(char **names, const char *name) {
    FOR_EACH (known, names)
        if (same_text(*known, name))
            return true;
    return false;
}

void names_clear(char ***names) {
    FOR_EACH (name, *names)
        free(*name);
    arrfree(*names);
}
