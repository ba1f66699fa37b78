#include "base/system_files.h"

#include "base/util.h"

bool system_number(const char *path, const char *key, int base, uint64_t *number) {
    AUTO_CLOSE FILE *in = fopen(path, "re");
    for (char line[256]; in && fgets(line, sizeof line, in);) {
        if (starts_with(line, key)) {
            *number = strtoull(line + strlen(key), NULL, base);
            return true;
        }
    }
    return false;
}
