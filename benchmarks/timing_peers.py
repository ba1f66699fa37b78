"""gpulap.bench beside the timers of FlashInfer, Triton and Inductor, on PyTorch's own kernels.

The reference is CUPTI's record of each kernel, from torch.profiler. Where a kernel's buffers lie
can change its time by some percent, so all of this runs in one process, on the same buffers.

Needs a GPU, PyTorch, Triton and CuPy. FlashInfer's timer is left out unless it and cupti-python are
installed.
"""

import importlib.util
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import torch
from measuring import show, with_wall_ms
from programs.stamped_kernels import Stamped, make_stamped
from torch._inductor.runtime.benchmarking import benchmarker
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile
from triton.testing import do_bench, do_bench_cudagraph

# isort: split
import gpulap  # which `measuring` has put on the path

CACHES = ("cold", "hot")
TRACED_CALLS = 101
# A traced call follows this kernel, which reads `count` lines of 16 bytes.
SEPARATOR = """extern "C" __global__ void separator(const int4 *lines, int count, int *never) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count && __ldcg(lines + i).x == 1) *never = 1;
}"""

Work = Callable[[], object]
# Each gives nanoseconds. Its name ends with the state of the cache.
Timers = dict[str, Callable[[Work], float]]
# By timer, for each kernel: nanoseconds, and the milliseconds that the answer took.
Runs = dict[str, list[tuple[float, float]]]


def make_kernels() -> dict[str, Work]:
    def random(*sides: int, dtype: Any = torch.float32) -> Any:
        return torch.randn(*sides, device="cuda", dtype=dtype)

    def with_output(function: Any, *inputs: Any) -> Work:
        return partial(function, *inputs, out=function(*inputs))

    half = partial(random, dtype=torch.bfloat16)
    rows, tokens = random(2048, 1024), torch.randint(8192, (4096,), device="cuda")
    return {
        "add 4 KB": with_output(torch.add, random(1024), random(1024)),
        "multiply 4 MB": with_output(torch.mul, random(1 << 20), 2),
        "add 64 MB": with_output(torch.add, random(1 << 24), random(1 << 24)),
        "gelu": partial(functional.gelu, rows),
        "softmax": partial(torch.softmax, rows, 1),
        "layer norm": partial(functional.layer_norm, rows, (1024,)),
        "row sums": partial(torch.sum, rows, 1),
        "transpose": rows.t().contiguous,
        "embedding": partial(functional.embedding, tokens, random(8192, 512)),
        "bf16 1024³": with_output(torch.mm, half(1024, 1024), half(1024, 1024)),
        "bf16 2048³": with_output(torch.mm, half(2048, 2048), half(2048, 2048)),
    }


def event_timers() -> Timers:
    return {
        "gpulap.bench, cold": lambda f: gpulap.bench(f).median_ns,
        "gpulap.bench, hot": lambda f: gpulap.bench(f, cache="hot").median_ns,
        "do_bench, cold": lambda f: do_bench(f, return_mode="median") * 1e6,
        "Inductor, cold": lambda f: benchmarker.benchmark_gpu(f) * 1e6,
        "do_bench_cudagraph, hot": lambda f: do_bench_cudagraph(f, return_mode="median") * 1e6,
    }


def flashinfer_timers() -> Timers:
    if not importlib.util.find_spec("flashinfer"):
        return {}
    from flashinfer.testing.utils import bench_gpu_time_with_cupti

    def time(work: Work, cold: bool) -> float:
        ms = bench_gpu_time_with_cupti(work, dry_run_iters=3, repeat_iters=20, cold_l2_cache=cold)
        return float(statistics.median(ms)) * 1e6

    return {
        f"FlashInfer, 20 samples, {cache}": partial(time, cold=cache == "cold") for cache in CACHES
    }


def traced_ns(work: Work, cache: str) -> float:
    """The median of CUPTI's durations."""
    separator = cupy.RawKernel(SEPARATOR, "separator")
    l2_lines = cupy.cuda.Device().attributes["L2CacheSize"] // 16
    count = 2 * l2_lines if cache == "cold" else 0
    lines = cupy.zeros(4 * count + 1, cupy.int32)
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as recording:
        for _ in range(TRACED_CALLS):
            separator((count // 512 + 1,), (512,), (lines, cupy.int32(count), lines))
            work()
        torch.cuda.synchronize()

    calls: list[float] = []
    events = recording.profiler.kineto_results.events()
    for event in sorted(events, key=lambda event: event.start_ns()):
        if event.name() == "separator":
            calls.append(0)
        elif calls and event.device_type() == torch.autograd.DeviceType.CUDA:
            calls[-1] += event.duration_ns()
    return statistics.median(calls)


def run_timers(timers: Timers, kernels: dict[str, Work]) -> Runs:
    runs = {}
    for name, timer in timers.items():
        timer(kernels["add 4 KB"])  # the first call sets the timer up
        runs[name] = [with_wall_ms(partial(timer, work)) for work in kernels.values()]
    return runs


def show_errors(cache: str, reference: dict[str, float], all_runs: Runs) -> None:
    timers = {name: runs for name, runs in all_runs.items() if name.endswith(cache)}
    errors = [
        [ns - truth for (ns, _), truth in zip(runs, reference.values(), strict=True)]
        for runs in timers.values()
    ]
    rows = [
        [name, f"{truth / 1e3:.2f}", *(f"{column[i] / 1e3:+.2f}" for column in errors)]
        for i, (name, truth) in enumerate(reference.items())
    ]
    sizes = [statistics.median(map(abs, column)) for column in errors]
    rows.append(["Median size of the error", "", *(f"{ns / 1e3:.2f}" for ns in sizes)])
    walls = [statistics.median(ms for _, ms in runs) for runs in timers.values()]
    rows.append(["Median wall time", "", *(f"{ms:.1f} ms" for ms in walls)])
    show(f"Errors in µs, {cache}:", "|".join(["Kernel", "CUPTI", *timers]), rows)


def time_stamped(kernels: dict[str, Stamped], timer: Callable[[Work, str], float]) -> list[str]:
    """For each kernel and cache: the timer's result, and the stamps' span in the same launches."""
    return [
        f"{timer(work, cache) / 1e3:.2f} | {work.take_span_ns() / 1e3:.2f}"
        for work in kernels.values()
        for cache in CACHES
    ]


def compare(kernels: dict[str, Work], stamped: dict[str, Stamped]) -> None:
    # Once CUPTI has been in a process it may slow launches down, so the other timers go first.
    ours = time_stamped(stamped, lambda work, cache: gpulap.bench(work, cache=cache).median_ns)
    runs = run_timers(event_timers(), kernels)
    references = {
        cache: {name: traced_ns(work, cache) for name, work in kernels.items()} for cache in CACHES
    }

    names = [f"{name}, {cache}" for name in stamped for cache in CACHES]
    rows = zip(names, ours, time_stamped(stamped, traced_ns), strict=True)
    show("Stamped kernels, in µs:", "Kernel|gpulap.bench|Its stamps|CUPTI|Its stamps", rows)

    # FlashInfer shuts CUPTI down when it is done.
    runs |= run_timers(flashinfer_timers(), kernels)
    for cache, reference in references.items():
        show_errors(cache, reference, runs)


if __name__ == "__main__":
    compare(make_kernels(), make_stamped())
