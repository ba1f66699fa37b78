// Makes the card busy, or takes all but some MiB of its memory, until standard input closes.
// It gives up after half a minute in any case.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <poll.h>
#include <unistd.h>

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

int main(int, char **argv) {
    alarm(30);
    bool busy = !strcmp(argv[1], "busy");
    size_t free_bytes, total_bytes;
    void *memory;
    if (cudaMemGetInfo(&free_bytes, &total_bytes) != cudaSuccess ||
        (!busy && cudaMalloc(&memory, free_bytes - (atol(argv[1]) << 20)) != cudaSuccess))
        return 1;
    puts("ready");
    fflush(stdout);
    for (pollfd input = {0, POLLIN}; !poll(&input, 1, busy ? 0 : -1); cudaDeviceSynchronize())
        spin<<<1024, 256>>>(20000000);
}
