// One warp makes an access for each pattern in a table, which gives each lane's element, or -1 if
// the lane takes no part. See tests/warp_patterns.py.

#define PATTERN_KERNEL(name, BYTES, instruction)                                                   \
    __global__ void name(const int *table, int patterns, int *data, int *out) {                    \
        __shared__ int4 tile[1056];                                                                \
        for (int i = threadIdx.x; i < 1056; i += 32)                                               \
            tile[i] = {};                                                                          \
        __syncthreads();                                                                           \
        int a = 0, b = 0, c = 0, d = 0, sum = 0;                                                   \
        unsigned start = __cvta_generic_to_shared(tile);                                           \
        _Pragma("unroll 1") for (int i = 0; i < patterns; i++) {                                   \
            int element = table[32 * i + threadIdx.x];                                             \
            asm volatile("{.reg .pred on; setp.ge.s32 on, %4, 0;" instruction ";}"                 \
                         : "+r"(a), "+r"(b), "+r"(c), "+r"(d)                                      \
                         : "r"(element), "r"(start + abs(element) * BYTES),                        \
                           "l"((char *)data + abs(element) * BYTES),                               \
                           "l"((char *)data + threadIdx.x * BYTES)                                 \
                         : "memory");                                                              \
            sum += a ^ b ^ c ^ d;                                                                  \
        }                                                                                          \
        asm volatile("cp.async.wait_all;" ::: "memory");                                           \
        out[threadIdx.x] = sum;                                                                    \
    }

// clang-format off
PATTERN_KERNEL(shared_load_4, 4, "@on ld.volatile.shared.u32 %0, [%5]")
PATTERN_KERNEL(shared_load_8, 8, "@on ld.volatile.shared.v2.u32 {%0, %1}, [%5]")
PATTERN_KERNEL(shared_load_16, 16, "@on ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%5]")
PATTERN_KERNEL(shared_store_8, 8, "@on st.volatile.shared.v2.u32 [%5], {%0, %1}")
PATTERN_KERNEL(shared_store_16, 16, "@on st.volatile.shared.v4.u32 [%5], {%0, %1, %2, %3}")
PATTERN_KERNEL(shared_atomic_4, 4, "@on atom.shared.add.u32 %0, [%5], %4")
PATTERN_KERNEL(shared_increment_4, 4, "@on red.shared.add.u32 [%5], 1")
PATTERN_KERNEL(shared_swap_4, 4, "@on atom.shared.cas.b32 %0, [%5], %1, %4")
PATTERN_KERNEL(matrix_load_16, 16, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%5]")
PATTERN_KERNEL(matrix_load_32, 16, "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%5]")
PATTERN_KERNEL(matrix_load_64, 16, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%5]")
PATTERN_KERNEL(global_load_8, 8, "@on ld.global.v2.u32 {%0, %1}, [%6]")
PATTERN_KERNEL(global_load_16, 16, "@on ld.global.v4.u32 {%0, %1, %2, %3}, [%6]")
PATTERN_KERNEL(global_store_16, 16, "@on st.global.v4.u32 [%6], {%0, %1, %2, %3}")
PATTERN_KERNEL(copy_to_4, 4, "@on cp.async.ca.shared.global [%5], [%7], 4")
PATTERN_KERNEL(copy_to_16, 16, "@on cp.async.ca.shared.global [%5], [%7], 16")
PATTERN_KERNEL(bypass_to_16, 16, "@on cp.async.cg.shared.global [%5], [%7], 16")
// clang-format on

// In each round, 5 of 32 lanes do two multiply-adds, and the rest do one.
__global__ void predicated(float *out, int rounds, float k) {
    float a = out[threadIdx.x], b = a + 1, c = a + 2;
#pragma unroll 1
    for (int i = 0; i < rounds; i++)
        asm volatile("{.reg .pred few; setp.lt.u32 few, %3, 5;"
                     "@few fma.rn.f32 %0, %0, %4, %4; @few fma.rn.f32 %1, %1, %4, %4;"
                     "@!few fma.rn.f32 %2, %2, %4, %4;}"
                     : "+f"(a), "+f"(b), "+f"(c)
                     : "r"((threadIdx.x + i) % 32), "f"(k));
    out[threadIdx.x] = a + b + c;
}
