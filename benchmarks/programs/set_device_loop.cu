// Prints the nanoseconds that cudaSetDevice takes in a plain loop.
#include <chrono>
#include <cstdio>

int main() {
    const int calls = 1000000;
    if (cudaSetDevice(0) != cudaSuccess)
        return 1;
    auto begin = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++)
        cudaSetDevice(0);
    std::chrono::duration<double, std::nano> all = std::chrono::steady_clock::now() - begin;
    printf("%.1f\n", all.count() / calls);
}
