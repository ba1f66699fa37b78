#include "inject/recorder/settings.h"

#include "base/util.h"

static const char *const *own_list;

const char *setting(const char *name) {
    for (const char *const *item = own_list; item && *item; item++)
        if (starts_with(*item, name) && (*item)[strlen(name)] == '=')
            return *item + strlen(name) + 1;

    const char *value = own_list ? NULL : getenv(name);
    return value ? value : "";
}

void settings_replace(const char *const *list) {
    own_list = list;
}
