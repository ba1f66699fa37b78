"""How right and how quick the timing engine is, beside nvbench, Triton's do_bench and CuPy.

Needs `make programs`, a GPU, and for the peers PyTorch, Triton and CuPy.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from measuring import BUILD, GPULAP, output, show, tables, with_wall_ms

SUBJECTS = BUILD / "programs" / "timing_subjects"
SPINS_US = (1, 10, 100)
SPIN = """extern "C" __global__ void spin(long long cycles) {
    long long start = clock64();
    while (clock64() - start < cycles) {}
}"""

# A tool's result in nanoseconds and its wall time in milliseconds, for each spin.
Results = list[tuple[float, float]]


def lines(*words: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output(*words).splitlines() if line.startswith("{")]


def traced_ns(folder: Path) -> dict[str, float]:
    trace = folder / "subjects.gpulap"
    subjects = lines(GPULAP, "trace", "-o", trace, "--", SUBJECTS, "launch")
    work = tables("report", trace, "-r", "cuda_gpu_trace")["cuda_gpu_trace"]
    durations = iter(row["Duration (ns)"] for row in work if row["GrdX"])
    return {
        subject["name"]: statistics.median([next(durations) for _ in range(subject["launches"])])
        for subject in subjects
    }


def accuracy(reference: dict[str, float]) -> None:
    found = {(row["name"], row["cache"]): row for row in lines(SUBJECTS, "bench")}

    def cells(name: str, cache: str) -> list[str]:
        row = found[name, cache]
        # A kernel that touches memory is rightly slower with a cold cache than in the trace.
        comparable = cache == "hot" or name.startswith("spin")
        error = f"{row['ns'] - reference[name]:+.0f}" if comparable else ""
        return [error, f"±{row['margin_ns']}", f"{row['wall_ms']:.1f}"]

    show(
        "libgpulap against the duration in a trace, in ns:",
        "Kernel|Trace|Cold error|Interval|Wall ms|Hot error|Interval|Wall ms",
        (
            [name, f"{ns:.0f}", *cells(name, "cold"), *cells(name, "hot")]
            for name, ns in reference.items()
        ),
    )
    print(f"\nThe first benchmark of a process took {found['first', 'cold']['wall_ms']:.0f} ms.")
    events = {row["name"]: row["ns"] for row in lines(SUBJECTS, "events")}
    overhead = events["spin 10 us"] - reference["spin 10 us"]
    expected = {
        ("matrix sum", "hot"): events["matrix sum"],
        ("read 32 MiB", "cold"): events["read 32 MiB"] - overhead,
    }
    show(
        f"Against events alone (for the read, less their overhead of {overhead:.0f} ns):",
        "Kernel|Events ns|libgpulap ns|Difference",
        (
            [", ".join(key), f"{ns:.0f}", found[key]["ns"], f"{found[key]['ns'] / ns - 1:+.2%}"]
            for key, ns in expected.items()
        ),
    )


def python_tools() -> dict[str, Results]:
    import cupy
    import gpulap
    import torch
    import triton.testing
    from cupyx.profiler import benchmark

    torch.zeros(1, device="cuda")
    kernel, khz = cupy.RawKernel(SPIN, "spin"), cupy.cuda.Device().attributes["ClockRate"]
    tools: dict[str, Callable[[Any], float]] = {
        "gpulap.bench": lambda f: gpulap.bench(f).median_ns,
        "Triton do_bench": lambda f: triton.testing.do_bench(f, return_mode="median") * 1e6,
        "CuPy benchmark, 200 runs": lambda f: (
            statistics.median(benchmark(f, n_repeat=200, name="spin").gpu_times[0]) * 1e9
        ),
    }
    results: dict[str, Results] = {name: [] for name in tools}
    for us in SPINS_US:
        launch = partial(kernel, (1,), (32,), (cupy.int64(us * khz // 1000),))
        rounds = [
            [with_wall_ms(partial(tool, launch)) for tool in tools.values()] for _ in range(5)
        ]
        for name, runs in zip(tools, zip(*rounds, strict=True), strict=True):
            ns, wall_ms = map(statistics.median, zip(*runs, strict=True))
            results[name].append((ns, wall_ms))
    return results


def nvbench(program: str, saved: Path, *options: str) -> Results:
    output(program, "--json", saved, *options)

    def value(state: Any, tag: str) -> float:
        (summary,) = (each for each in state["summaries"] if each["tag"] == f"nv/cold/{tag}")
        return float(summary["data"][0]["value"])

    states = json.loads(saved.read_text())["benchmarks"][0]["states"]
    return [(value(s, "time/gpu/median") * 1e9, value(s, "walltime") * 1e3) for s in states]


def all_tools(folder: Path, program: str | None) -> Iterator[tuple[str, Results]]:
    yield from python_tools().items()
    if program:
        entropy = nvbench(program, folder / "entropy.json", "--stopping-criterion", "entropy")
        yield "nvbench, cold, entropy", entropy
        yield "nvbench, cold", nvbench(program, folder / "default.json")


def peers(reference: dict[str, float], folder: Path, program: str | None) -> None:
    truth = [reference[f"spin {us} us"] for us in SPINS_US]
    show(
        "Error against the trace, and wall time for one result:",
        "Tool|" + "|".join(f"spin {us} µs" for us in SPINS_US),
        (
            [
                name,
                *(
                    f"{ns - true:+.0f} ns in {ms:.1f} ms"
                    for (ns, ms), true in zip(runs, truth, strict=True)
                ),
            ]
            for name, runs in all_tools(folder, program)
        ),
    )


def ties() -> None:
    show(
        "How often two kernels in one run are called different:",
        "Pair|Cache|Runs|Different",
        (row.values() for row in lines(SUBJECTS, "ties")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvbench", help="timing_nvbench.cu, built against nvbench")
    parser.add_argument("--skip", action="append", default=[], choices=["peers", "ties"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        reference = traced_ns(Path(folder))
        accuracy(reference)
        if "ties" not in arguments.skip:
            ties()
        if "peers" not in arguments.skip:
            peers(reference, Path(folder), arguments.nvbench)


if __name__ == "__main__":
    main()
