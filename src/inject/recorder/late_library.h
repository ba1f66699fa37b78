// A library that the program may load at any time, or never. Asking dlopen for one that is not
// loaded would search the disk, so this looks through the loader's list, and only when it has
// grown.
#pragma once

struct late_library {
    const char *ending;                        // of its path, such as "/libc10.so"
    _Atomic unsigned long long searched_loads; // the loader's count when it was last not there
};

// Its handle, or NULL. Waits if it is still being loaded. Keeps errno.
void *late_library_open(struct late_library *library);
