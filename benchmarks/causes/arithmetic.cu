// Model-written pairs whose fault is in their arithmetic: see pairs.cuh.
#include "pairs.cuh"

#include <mma.h>

enum { N = 1 << 22, BLOCKS = N / 256 };

__global__ void polynomial_slow(const float *in, float *out) {
    float x = in[thread_index()], sum = 0;
#pragma unroll
    for (int k = 0; k < 32; k++) {
        float term = 1.0f / (k + 1);
#pragma unroll
        for (int i = 0; i < k; i++)
            term *= x; // HOT polynomial: arithmetic
        sum += term;
    }
    out[thread_index()] = sum;
}

__global__ void polynomial_fixed(const float *in, float *out) {
    float x = in[thread_index()], sum = 0;
#pragma unroll
    for (int k = 31; k >= 0; k--)
        sum = sum * x + 1.0f / (k + 1);
    out[thread_index()] = sum;
}

PAIR(polynomial) {
    float *in = randoms(N);
    COMPARE(float, N, (polynomial_slow<<<BLOCKS, 256>>>(in, out)),
            (polynomial_fixed<<<BLOCKS, 256>>>(in, out)));
}

// One warp for each scheduler, with every step waiting for the one before.
__global__ void chain_slow(const float *in, float *out, int steps) {
    for (int k = 0; k < 8; k++) {
        float x = in[k * thread_count() + thread_index()];
#pragma unroll 64
        for (int i = 0; i < steps; i++)
            x = x * 0.999f + 0.5f; // HOT chain: arithmetic
        out[k * thread_count() + thread_index()] = x;
    }
}

__global__ void chain_fixed(const float *in, float *out, int steps) {
    float x[8];
    for (int k = 0; k < 8; k++)
        x[k] = in[k * thread_count() + thread_index()];
#pragma unroll 16
    for (int i = 0; i < steps; i++)
        for (int k = 0; k < 8; k++)
            x[k] = x[k] * 0.999f + 0.5f;
    for (int k = 0; k < 8; k++)
        out[k * thread_count() + thread_index()] = x[k];
}

PAIR(chain) {
    int blocks = sm_count(), n = 8 * blocks * 128;
    float *in = randoms(n);
    COMPARE(float, n, (chain_slow<<<blocks, 128>>>(in, out, 8192)),
            (chain_fixed<<<blocks, 128>>>(in, out, 8192)));
}

// The sum of a number's digits, in a base that the compiler does not know.
__global__ void digits_slow(const unsigned *in, int *out, unsigned base) {
    unsigned rest = in[thread_index()], sum = 0;
    for (int i = 0; i < 16; i++) {
        unsigned next = rest / base; // HOT digits: integer
        sum += rest - next * base;
        rest = next;
    }
    out[thread_index()] = sum;
}

__global__ void digits_fixed(const unsigned *in, int *out) {
    unsigned bits = in[thread_index()];
    out[thread_index()] = __popc(bits) + __popc(bits & 0xaaaaaaaa);
}

PAIR(digits) {
    unsigned *in = filled<unsigned>(N, scramble);
    COMPARE(int, N, (digits_slow<<<BLOCKS, 256>>>(in, out, 4)),
            (digits_fixed<<<BLOCKS, 256>>>(in, out)));
}

__global__ void checksum_slow(const unsigned *in, unsigned *out) {
    unsigned crc = in[thread_index()];
    for (int bit = 0; bit < 128; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0); // HOT checksum: integer
    out[thread_index()] = crc;
}

// The 128 steps are linear, so a table for each byte gives their result.
__global__ void checksum_fixed(const unsigned *in, const unsigned *tables, unsigned *out) {
    unsigned word = in[thread_index()], crc = 0;
    for (int byte = 0; byte < 4; byte++)
        crc ^= tables[256 * byte + (word >> 8 * byte & 255)];
    out[thread_index()] = crc;
}

PAIR(checksum) {
    unsigned *in = filled<unsigned>(N, scramble);
    unsigned *tables = filled<unsigned>(1024, [](size_t i) {
        unsigned crc = i % 256 << i / 256 * 8;
        for (int bit = 0; bit < 128; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        return crc;
    });
    COMPARE(unsigned, N, (checksum_slow<<<BLOCKS, 256>>>(in, out)),
            (checksum_fixed<<<BLOCKS, 256>>>(in, tables, out)));
}

__global__ void harmonics_slow(const float *in, float *out, int count) {
    float x = in[thread_index()], sum = 0, angle = 0;
    for (int k = 0; k < count; k++) {
        angle += x;
        sum += __sinf(angle); // HOT harmonics: special-function
    }
    out[thread_index()] = sum;
}

__global__ void harmonics_fixed(const float *in, float *out, int count) {
    float x = in[thread_index()], twice_cosine = 2 * cosf(x), last = 0, now = sinf(x), sum = 0;
    for (int k = 0; k < count; k++) {
        sum += now;
        float next = twice_cosine * now - last;
        last = now;
        now = next;
    }
    out[thread_index()] = sum;
}

PAIR(harmonics) {
    float *in = filled<float>(N, [](size_t i) { return 0.5f + random_at(i); });
    COMPARE(float, N, (harmonics_slow<<<BLOCKS, 256>>>(in, out, 128)),
            (harmonics_fixed<<<BLOCKS, 256>>>(in, out, 128)));
}

__global__ void powers_slow(const float *in, float *out) {
    float x = in[thread_index()];
    float sum =
        powf(x, 3.0f) + powf(1 - x, 5.0f) + powf(1 + x, 7.0f); // HOT powers: special-function
    out[thread_index()] = sum;
}

__global__ void powers_fixed(const float *in, float *out) {
    float x = in[thread_index()], a = 1 - x, b = 1 + x;
    out[thread_index()] = x * x * x + a * a * a * a * a + b * b * b * b * b * b * b;
}

PAIR(powers) {
    float *in = randoms(N);
    COMPARE(float, N, (powers_slow<<<BLOCKS, 256>>>(in, out)),
            (powers_fixed<<<BLOCKS, 256>>>(in, out)));
}

__global__ void literals_slow(const float *in, float *out, int steps) {
    float x = in[thread_index()];
    for (int i = 0; i < steps; i++)
        x = x * 0.99 + 0.01; // HOT literals: double-precision
    out[thread_index()] = x;
}

__global__ void literals_fixed(const float *in, float *out, int steps) {
    float x = in[thread_index()];
    for (int i = 0; i < steps; i++)
        x = x * 0.99f + 0.01f;
    out[thread_index()] = x;
}

PAIR(literals) {
    float *in = randoms(N);
    COMPARE(float, N, (literals_slow<<<BLOCKS, 256>>>(in, out, 128)),
            (literals_fixed<<<BLOCKS, 256>>>(in, out, 128)));
}

template <class Real> __device__ void rotate(const float *in, float *out, int steps) {
    Real x = in[thread_index()], y = 0, turn = 0.01;
#pragma unroll 32
    for (int i = 0; i < steps; i++)
        x -= turn * y, y += turn * x; // HOT orbit: double-precision
    out[thread_index()] = x;
}

__global__ void orbit_slow(const float *in, float *out, int steps) {
    rotate<double>(in, out, steps);
}

__global__ void orbit_fixed(const float *in, float *out, int steps) {
    rotate<float>(in, out, steps);
}

PAIR(orbit) {
    float *in = randoms(N);
    COMPARE(float, N, (orbit_slow<<<BLOCKS, 256>>>(in, out, 512)),
            (orbit_fixed<<<BLOCKS, 256>>>(in, out, 512)));
}

// Each warp adds a product of two tiles to its own, `repeats` times, and then scales it.
__device__ void add_products(const half *in, float *out, int repeats, float scale) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    int tile = thread_index() / 32 * 256;
    load_matrix_sync(left, in + tile, 16);
    load_matrix_sync(right, in, 16);
    fill_fragment(sum, 0);
    for (int i = 0; i < repeats; i++)
        mma_sync(sum, left, right, sum); // HOT repeats: tensor
    for (float &value : sum.x)
        value *= scale;
    store_matrix_sync(out + tile, sum, 16, mem_row_major);
}

__global__ void repeats_slow(const half *in, float *out, int repeats) {
    add_products(in, out, repeats, 1);
}

__global__ void repeats_fixed(const half *in, float *out, int repeats) {
    add_products(in, out, 1, repeats);
}

PAIR(repeats) {
    half *in = filled<half>(2 * N, random_at);
    COMPARE(float, 2 * N, (repeats_slow<<<N / 1024, 256>>>(in, out, 256)),
            (repeats_fixed<<<N / 1024, 256>>>(in, out, 256)));
}
