// Model-written pairs, by a writer who had not seen gpulap's rules: see pairs.cuh.
#include "pairs.cuh"

// Counts each satellite pixel's cloudy days, from masks of zeros and ones.
constexpr int DAYS = 24;

__global__ void cloudy_slow(const int4 *mask, int quads, int4 *out) {
    int i = thread_index();
    int4 days = {};
    for (int d = 0; d < DAYS; d++) {
        int4 m = mask[d * quads + i]; // HOT cloudy: dram
        days.x += m.x, days.y += m.y, days.z += m.z, days.w += m.w;
    }
    out[i] = days;
}
// Each pixel's masks are the bits of one word.
__global__ void cloudy_fixed(const int4 *bits, int4 *out) {
    int i = thread_index();
    int4 m = bits[i];
    out[i] = make_int4(__popc(m.x), __popc(m.y), __popc(m.z), __popc(m.w));
}
PAIR(cloudy) {
    const int n = 1 << 20;
    int *mask = filled<int>(DAYS * n, [](size_t i) { return scramble(i % n) >> (i / n) & 1; });
    int *bits = filled<int>(n, [](size_t i) { return scramble(i) & ((1 << DAYS) - 1); });
    COMPARE(int, n, (cloudy_slow<<<n / 1024, 256>>>((int4 *)mask, n / 4, (int4 *)out)),
            (cloudy_fixed<<<n / 1024, 256>>>((int4 *)bits, (int4 *)out)));
}

// Builds face meshes as weighted sums of blend shapes.
constexpr int SHAPES = 48, MESH = 24576, FACES = 48;

__device__ inline void add_scaled(float4 &sum, float w, float4 v) {
    sum.x += w * v.x, sum.y += w * v.y, sum.z += w * v.z, sum.w += w * v.w;
}
__global__ void morph_slow(const float4 *shapes, const float *weights, float4 *out) {
    int i = thread_index(), face = blockIdx.y;
    float4 sum = {};
    for (int s = 0; s < SHAPES; s++) {
        float4 v = shapes[s * MESH + i]; // HOT morph: l2
        add_scaled(sum, weights[face * SHAPES + s], v);
    }
    out[face * MESH + i] = sum;
}
__global__ void morph_fixed(const float4 *shapes, const float *weights, float4 *out) {
    int i = thread_index(), face = blockIdx.y * 12;
    float4 sum[12] = {};
#pragma unroll 4
    for (int s = 0; s < SHAPES; s++) {
        float4 v = shapes[s * MESH + i];
        for (int f = 0; f < 12; f++)
            add_scaled(sum[f], weights[(face + f) * SHAPES + s], v);
    }
    for (int f = 0; f < 12; f++)
        out[(face + f) * MESH + i] = sum[f];
}
PAIR(morph) {
    auto *shapes = (float4 *)randoms(SHAPES * MESH * 4);
    float *weights = randoms(FACES * SHAPES);
    dim3 single(MESH / 256, FACES), batched(MESH / 256, FACES / 12);
    COMPARE(float, FACES *MESH * 4, (morph_slow<<<single, 256>>>(shapes, weights, (float4 *)out)),
            (morph_fixed<<<batched, 256>>>(shapes, weights, (float4 *)out)));
}

// Clips gradients to a limit.
__global__ void clip_slow(const float *grad, int n, float limit, float *out) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        float g = grad[i]; // HOT clip: memory-latency
        out[i] = fminf(fmaxf(g, -limit), limit);
    }
}
__global__ void clip_fixed(const float4 *grad, float limit, float4 *out) {
    float4 g = grad[thread_index()];
    auto cut = [=](float v) { return fminf(fmaxf(v, -limit), limit); };
    out[thread_index()] = make_float4(cut(g.x), cut(g.y), cut(g.z), cut(g.w));
}
PAIR(clip) {
    const int n = 6 << 20, sms = sm_count();
    float *grad = randoms(n);
    COMPARE(float, n, (clip_slow<<<sms, 256>>>(grad, n, .7f, out)),
            (clip_fixed<<<n / 1024, 256>>>((float4 *)grad, .7f, (float4 *)out)));
}

// The Hamming distance from each barcode to the nearest of six known ones.
struct Known {
    unsigned code[6];
};

__global__ void barcode_slow(const unsigned *reads, Known known, int *out) {
    unsigned read = reads[thread_index()];
    int best = 32;
    for (int k = 0; k < 6; k++) {
        unsigned differ = read ^ known.code[k];
        int distance = 0;
        for (int b = 0; b < 32; b++)
            distance += differ >> b & 1; // HOT barcode: integer
        best = min(best, distance);
    }
    out[thread_index()] = best;
}
__global__ void barcode_fixed(const unsigned *reads, Known known, int *out) {
    unsigned read = reads[thread_index()];
    int best = 32;
    for (int k = 0; k < 6; k++)
        best = min(best, __popc(read ^ known.code[k]));
    out[thread_index()] = best;
}
PAIR(barcode) {
    const int n = 1 << 22;
    Known known;
    for (int k = 0; k < 6; k++)
        known.code[k] = scramble(n + k);
    unsigned *reads = filled<unsigned>(n, scramble);
    COMPARE(int, n, (barcode_slow<<<n / 256, 256>>>(reads, known, out)),
            (barcode_fixed<<<n / 256, 256>>>(reads, known, out)));
}

// A band-limited sawtooth, as the sum of its first 96 harmonics.
__global__ void sawtooth_slow(const float *phase, float *out) {
    float x = 0.3f + 2.5f * phase[thread_index()], sum = 0;
#pragma unroll
    for (int k = 1; k <= 96; k++)
        sum += __sinf(k * x) * (1.f / k); // HOT sawtooth: special-function
    out[thread_index()] = sum;
}
__global__ void sawtooth_fixed(const float *phase, float *out) {
    float x = 0.3f + 2.5f * phase[thread_index()], sum = 0;
    float twice_cos = 2 * __cosf(x), before = 0, now = __sinf(x);
#pragma unroll
    for (int k = 1; k <= 96; k++) {
        sum += now * (1.f / k);
        float next = twice_cos * now - before;
        before = now, now = next;
    }
    out[thread_index()] = sum;
}
PAIR(sawtooth) {
    const int n = 1 << 21;
    float *phase = randoms(n);
    COMPARE(float, n, (sawtooth_slow<<<n / 256, 256>>>(phase, out)),
            (sawtooth_fixed<<<n / 256, 256>>>(phase, out)));
}

// What a savings plan is worth after a deposit each week.
__global__ void savings_slow(const float *yield, int weeks, float deposit, float *out) {
    float growth = 1.0002f + 0.001f * yield[thread_index()], balance = 0;
    for (int w = 0; w < weeks; w++)
        balance = balance * growth + deposit; // HOT savings: arithmetic
    out[thread_index()] = balance;
}
__global__ void savings_fixed(const float *yield, int weeks, float deposit, float *out) {
    float growth = 1.0002f + 0.001f * yield[thread_index()], rate = growth - 1;
    float exponent = weeks * (rate - 0.5f * rate * rate);
    out[thread_index()] = deposit * __fdividef(__expf(exponent) - 1, rate);
}
PAIR(savings) {
    const int n = 1 << 20;
    float *yield = randoms(n);
    COMPARE(float, n, (savings_slow<<<n / 256, 256>>>(yield, 1560, 25.f, out)),
            (savings_fixed<<<n / 256, 256>>>(yield, 1560, 25.f, out)));
}
