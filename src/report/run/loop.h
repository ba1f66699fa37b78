// Finds a program's main loop in the sequence of its launches.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launch {
    uint32_t name : 28;
    bool is_kernel : 1;
    bool meets_host : 1; // the host did more before it than launch: it waited, say, or sent data
    bool changes_thread : 1; // as the start and the end of a backward pass do
    bool loads_code : 1;     // the host loaded a module before it
    float gpu_ns;
};

// Takes an stb_ds array, and returns one: iteration N holds the launches from its element N up to
// its element N + 1. NULL if no loop of at least three iterations holds much of the work.
uint32_t *loop_find(const struct launch *launches);
