// Model-written pairs, by a writer who had not seen gpulap's rules: see pairs.cuh.
#include "pairs.cuh"

// Grows four species, each by its own law. The species alternate along the array.
__global__ void species_slow(const float *start, int days, float *out) {
    int i = thread_index(), kind = i % 4;
    float x = start[i];
    if (kind == 0) {
        for (int d = 0; d < days; d++)
            x += 0.01f * x * (1 - x); // HOT species: divergence
    } else if (kind == 1) {
        for (int d = 0; d < days; d++)
            x += 0.02f * x * (1 - x * x); // HOT species: divergence
    } else if (kind == 2) {
        for (int d = 0; d < days; d++)
            x += (0.5f - x) * (0.01f + 0.02f * x); // HOT species: divergence
    } else {
        for (int d = 0; d < days; d++)
            x += x * x * (0.03f - 0.04f * x); // HOT species: divergence
    }
    out[i] = x;
}
// Each of a block's four warps takes one species.
__global__ void species_fixed(const float *start, int days, float *out) {
    int kind = threadIdx.x / 32, i = blockIdx.x * 128 + threadIdx.x % 32 * 4 + kind;
    float x = start[i];
    if (kind == 0) {
        for (int d = 0; d < days; d++)
            x += 0.01f * x * (1 - x);
    } else if (kind == 1) {
        for (int d = 0; d < days; d++)
            x += 0.02f * x * (1 - x * x);
    } else if (kind == 2) {
        for (int d = 0; d < days; d++)
            x += (0.5f - x) * (0.01f + 0.02f * x);
    } else {
        for (int d = 0; d < days; d++)
            x += x * x * (0.03f - 0.04f * x);
    }
    out[i] = x;
}
PAIR(species) {
    const int n = 1 << 18;
    float *start = randoms(n);
    COMPARE(float, n, (species_slow<<<n / 128, 128>>>(start, 365, out)),
            (species_fixed<<<n / 128, 128>>>(start, 365, out)));
}

// The mean brightness of each of six camera frames.
__global__ void exposure_slow(const float *frames, int pixels, float *out) {
    const float *frame = frames + blockIdx.x * pixels;
    float sum = 0;
    for (int i = threadIdx.x; i < pixels; i += blockDim.x)
        sum += frame[i]; // HOT exposure: small-grid
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&out[blockIdx.x], 255 * sum / pixels);
}
__global__ void exposure_fixed(const float *frames, int pixels, float *out) {
    __shared__ float partial[32];
    const float *frame = frames + blockIdx.y * pixels;
    float sum = 0;
    for (int i = thread_index(); i < pixels; i += thread_count())
        sum += frame[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(partial[threadIdx.x]);
        if (threadIdx.x == 0)
            atomicAdd(&out[blockIdx.y], 255 * sum / pixels);
    }
}
PAIR(exposure) {
    const int pixels = 1280 * 720;
    float *frames = randoms(6 * pixels);
    COMPARE(float, 6, (exposure_slow<<<6, 1024>>>(frames, pixels, out)),
            (exposure_fixed<<<dim3(44, 6), 1024>>>(frames, pixels, out)));
}

// Turns the readings of 32 interleaved thermocouples into degrees, each by its own polynomial.
__constant__ float probe_curve[10][32];

__global__ void probes_slow(const float *volts, float *out) {
    int i = thread_index(), probe = i % 32;
    float v = volts[i], degrees = 0;
    for (int k = 9; k >= 0; k--)
        degrees = degrees * v + probe_curve[k][probe]; // HOT probes: constant-memory
    out[i] = degrees;
}
__global__ void probes_fixed(const float *volts, const float *__restrict__ curve, float *out) {
    int i = thread_index(), probe = i % 32;
    float v = volts[i], degrees = 0;
    for (int k = 9; k >= 0; k--)
        degrees = degrees * v + curve[k * 32 + probe];
    out[i] = degrees;
}
PAIR(probes) {
    const int n = 1 << 20;
    float *volts = randoms(n), *curve = randoms(320);
    cudaMemcpyToSymbol(probe_curve, curve, 320 * sizeof(float), 0, cudaMemcpyDeviceToDevice);
    COMPARE(float, n, (probes_slow<<<n / 256, 256>>>(volts, out)),
            (probes_fixed<<<n / 256, 256>>>(volts, curve, out)));
}

// Air pressure in hPa from altitude in metres, by the barometric formula.
__global__ void pressure_slow(const float *altitude, float *out) {
    float h = altitude[thread_index()];
    float hpa = 1013.25 * pow(1 - 0.0065 * h / 288.15, 5.2559); // HOT pressure: double-precision
    out[thread_index()] = hpa;
}
__global__ void pressure_fixed(const float *altitude, float *out) {
    float h = altitude[thread_index()];
    float hpa = 1013.25f * powf(1 - 0.0065f * h / 288.15f, 5.2559f);
    out[thread_index()] = hpa;
}
PAIR(pressure) {
    const int n = 1 << 22;
    float *altitude = filled<float>(n, [](size_t i) { return 9000 * random_at(i); });
    COMPARE(float, n, (pressure_slow<<<n / 256, 256>>>(altitude, out)),
            (pressure_fixed<<<n / 256, 256>>>(altitude, out)));
}

// Undoes a lens's radial distortion by fixed-point iteration, which settles within eight rounds.
__global__ void undistort_slow(const float *radius, float k1, float k2, float *out) {
    float seen = radius[thread_index()], r = seen;
    for (int round = 0; round < 100; round++)
        r = seen - r * r * r * (k1 + k2 * r * r); // HOT undistort: arithmetic
    out[thread_index()] = r;
}
__global__ void undistort_fixed(const float *radius, float k1, float k2, float *out) {
    float seen = radius[thread_index()], r = seen;
    for (int round = 0; round < 8; round++)
        r = seen - r * r * r * (k1 + k2 * r * r);
    out[thread_index()] = r;
}
PAIR(undistort) {
    const int n = 2560 * 1440;
    float *radius = randoms(n);
    COMPARE(float, n, (undistort_slow<<<n / 256, 256>>>(radius, .08f, .01f, out)),
            (undistort_fixed<<<n / 256, 256>>>(radius, .08f, .01f, out)));
}
