// What the examples share. Each is well written unless it is run with --mistake.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t error = (call);                                                                \
        if (error != cudaSuccess) {                                                                \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error));         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

inline bool wants_mistake(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--mistake") == 0)
            return true;
    return false;
}

// The first argument that is a number, or `usual`.
inline int size_argument(int argc, char **argv, int usual) {
    for (int i = 1; i < argc; i++)
        if (atoi(argv[i]) > 0)
            return atoi(argv[i]);
    return usual;
}

inline int sm_count() {
    int count;
    CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}
