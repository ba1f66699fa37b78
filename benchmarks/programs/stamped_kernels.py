"""Twins of PyTorch's addition and transpose, whose first and last blocks read the GPU's clock.

The time from the first stamp to the last shows whether a timer changes the kernel that it times.
"""

import statistics

import cupy

FIRST_BLOCKS, LAST_BLOCKS, THREADS, KEPT_LAUNCHES = 64, 2048, 128, 1000
SOURCE = (
    f"enum {{ FIRST = {FIRST_BLOCKS}, LAST = {LAST_BLOCKS}, THREADS = {THREADS} }};"
    + """
struct Stamps {
    long long *ns;
    __device__ void stamp(unsigned place, unsigned places, unsigned offset) {
        if (threadIdx.x == 0 && place < places)
            asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns[offset + place]) : : "memory");
    }
    __device__ Stamps(long long *ns) : ns(ns) { stamp(blockIdx.x, FIRST, 0); }
    __device__ ~Stamps() { stamp(gridDim.x - 1 - blockIdx.x, LAST, FIRST); }
};

extern "C" __global__ void add(const float4 *a, const float4 *b, float4 *c, long long *ns) {
    Stamps stamps(ns);
    unsigned i = blockIdx.x * 2 * THREADS + threadIdx.x;
    float4 x[] = {a[i], a[i + THREADS]}, y[] = {b[i], b[i + THREADS]};
    for (int k = 0; k < 2; k++)
        c[i + k * THREADS] = {x[k].x + y[k].x, x[k].y + y[k].y, x[k].z + y[k].z, x[k].w + y[k].w};
}

extern "C" __global__ void transpose(const float *a, const float *, float *c, long long *ns) {
    Stamps stamps(ns);
    for (int k = 0; k < 2; k++) {
        unsigned i = (blockIdx.x * 2 + k) * THREADS + threadIdx.x;
        c[i] = a[i % 2048 * 1024 + i / 2048];
    }
}"""
)


class Stamped:
    def __init__(self, name: str, blocks: int) -> None:
        self.kernel, self.blocks, self.launches = cupy.RawKernel(SOURCE, name), blocks, 0
        self.buffers = [cupy.random.rand(1 << 24, dtype=cupy.float32) for _ in range(3)]
        self.stamps = cupy.zeros((KEPT_LAUNCHES, FIRST_BLOCKS + LAST_BLOCKS), cupy.int64)
        self.rows = list(self.stamps)

    def __call__(self) -> None:
        row = self.rows[self.launches % KEPT_LAUNCHES]
        self.kernel((self.blocks,), (THREADS,), (*self.buffers, row))
        self.launches += 1

    def take_span_ns(self) -> float:
        """The median over the launches since the last call."""
        stamps, self.launches = self.stamps[: self.launches].get(), 0
        ends, starts = stamps[:, FIRST_BLOCKS:].max(axis=1), stamps[:, :FIRST_BLOCKS].min(axis=1)
        return float(statistics.median(ends - starts))


def make_stamped() -> dict[str, Stamped]:
    return {"add 64 MB": Stamped("add", 1 << 14), "transpose": Stamped("transpose", 1 << 13)}
