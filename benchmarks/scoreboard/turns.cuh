// The timer of the scoreboard's C++ programs: see turns.py.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

inline bool is_fixed(int argc, char **argv) {
    return argc > 1 && strcmp(argv[1], "fixed") == 0;
}

template <class Step> long long mean_ns(Step &step, int count) {
    auto begin = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        step();
    cudaDeviceSynchronize();
    std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - begin;

    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
    return elapsed.count() / count;
}

template <class Step> void take_turns(Step step, int steps) {
    mean_ns(step, 2);
    puts("ready");
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        mean_ns(step, 2);
        printf("step_ns %lld\n", mean_ns(step, steps));
        fflush(stdout);
    }
}
