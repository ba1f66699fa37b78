// cmocka, and random numbers that are the same in every run.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail // base/status.h has its own

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline int64_t random_below(int64_t limit) {
    static unsigned short state[3] = {1, 2, 3};
    uint64_t high = (uint64_t)nrand48(state);
    return (int64_t)((high << 31 | (uint64_t)nrand48(state)) % (uint64_t)limit);
}
