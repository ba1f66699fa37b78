#include "gpu/permission.h"

#include "base/util.h"

#include <linux/capability.h>

enum { PERFMON_CAPABILITY = 38 }; // older kernel headers lack CAP_PERFMON

static bool read_field(const char *path, const char *key, unsigned long long *value) {
    AUTO_CLOSE FILE *in = fopen(path, "re");
    for (char line[256]; in && fgets(line, sizeof line, in);) {
        if (starts_with(line, key)) {
            *value = strtoull(line + strlen(key), NULL, 16);
            return true;
        }
    }
    return false;
}

enum permission counter_permission(void) {
    unsigned long long reserved, capabilities = 0;
    if (!read_field("/proc/driver/nvidia/params", "RmProfilingAdminOnly:", &reserved))
        return PERMISSION_UNKNOWN;
    read_field("/proc/self/status", "CapEff:", &capabilities);
    bool administrator = capabilities & (1ULL << CAP_SYS_ADMIN | 1ULL << PERFMON_CAPABILITY);
    return !reserved || administrator ? PERMISSION_GRANTED : PERMISSION_DENIED;
}
