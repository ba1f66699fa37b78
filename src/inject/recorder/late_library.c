#include "inject/recorder/late_library.h"

#include "base/util.h"
#include "inject/recorder/loader_guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

struct library_search {
    const struct late_library *library;
    unsigned long long loads;
    const char *path; // NULL unless it was found
};

// Returns whether to stop.
static int match_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct library_search *search = argument;
    search->loads = module->dlpi_adds;
    if (ends_with(module->dlpi_name, search->library->ending))
        search->path = module->dlpi_name;
    return search->path || search->loads == search->library->searched_loads;
}

void *late_library_open(struct late_library *library) {
    if (!loader_guard_enter())
        return NULL;
    struct library_search search = {.library = library};
    dl_iterate_phdr(match_module, &search);
    loader_guard_leave();

    if (!search.path) {
        library->searched_loads = search.loads;
        return NULL;
    }

    int saved = errno;
    void *handle = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    errno = saved;
    return handle;
}
