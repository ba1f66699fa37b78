// Calls into a library that is loaded at run time, with the types of its own header.
#pragma once

#include <stdatomic.h>

#define SYMBOL_TEXT(name) #name

// The function that the header means by `name`, found once for each place that calls it. `find`
// returns NULL while the library is not loaded or lacks the function; `missing` then stands in.
#define LAZY_FUNCTION(find, missing, name)                                                         \
    __extension__({                                                                                \
        static void *_Atomic lazy_cached;                                                          \
        void *lazy_found = atomic_load_explicit(&lazy_cached, memory_order_relaxed);               \
        if (!lazy_found)                                                                           \
            lazy_cached = lazy_found = find(SYMBOL_TEXT(name));                                    \
        (__typeof__(name) *)(lazy_found ? lazy_found : (void *)(missing));                         \
    })
