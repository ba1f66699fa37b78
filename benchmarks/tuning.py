"""How quick bench and tune are as whole commands, and how good tune's winner is.

Needs `make programs` and a GPU; `sum` and `gemm` also need Kernel Tuner and CuPy. Every comparison
starts with empty compile caches on both sides.
"""

import argparse
import json
import os
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from measuring import BUILD, GPULAP, ROOT, output, show, tables, with_wall_ms

SUM_FILE, GEMM_FILE = ROOT / "examples" / "matrix_sum.cu", ROOT / "benchmarks" / "gemm.cu"
SUM = [SUM_FILE, "a=rand[N*N]", "b=rand[N*N]", "c=out[N*N]", "nx=N", "ny=N", "--threads=N,N"]
GEMM_SIDE = 2048
GEMM = [GEMM_FILE, f"n={GEMM_SIDE}", "a=rand[n*n]", "b=rand[n*n]", "c=out[n*n]"]
GEMM += ["--grid=n/BN,n/BM", "--block=THREADS"]
GEMM_SPACE = {
    "BM": [32, 64, 128],
    "BN": [32, 64, 128],
    "BK": [8, 16, 32],
    "TM": [2, 4, 8],
    "TN": [2, 4, 8],
}
GEMM_LIMITS = ["BM * BN >= 32 * TM * TN", "BM * BN <= 1024 * TM * TN"]
SUM_SPACE = {"block_size_x": [2**i for i in range(3, 11)], "block_size_y": [2**i for i in range(6)]}
SUM_LIMITS = ["block_size_x * block_size_y >= 32", "block_size_x * block_size_y <= 1024"]


def sweep(space: dict[str, list[int]], limits: list[str]) -> list[str]:
    sweeps = [f"--sweep={name}={','.join(map(str, values))}" for name, values in space.items()]
    return sweeps + [f"--where={limit}" for limit in limits]


def empty_caches(folder: str) -> None:
    for name in ("XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
        os.environ[name] = tempfile.mkdtemp(dir=folder)


def kernel_tuner(*arguments: object, **options: object) -> tuple[list[dict[str, Any]], float]:
    """Its results, best first, and the milliseconds of its call alone, with the context made."""
    import cupy
    from kernel_tuner import tune_kernel

    cupy.cuda.runtime.free(0)
    (results, _), wall_ms = with_wall_ms(
        lambda: tune_kernel(*arguments, lang="cupy", quiet=True, **options)
    )
    timed = [result for result in results if isinstance(result.get("time"), float)]
    return sorted(timed, key=lambda result: result["time"]), wall_ms


def compare(
    title: str, ours: tuple[Any, float], theirs: tuple[Any, float], winners: list[tuple[str, float]]
) -> None:
    counts = [sum(row["check"] == "ok" for row in ours[0]["timings"]), len(theirs[0])]
    rows = [
        [
            tool,
            count,
            f"{wall_ms / 1e3:.2f}",
            f"{wall_ms / theirs[1]:.3f}",
            winner,
            f"{ns / 1e3:.1f}",
        ]
        for tool, count, wall_ms, (winner, ns) in zip(
            ["gpulap tune", "Kernel Tuner"], counts, [ours[1], theirs[1]], winners, strict=True
        )
    ]
    show(
        title, "Tool|Verified|Wall time (s)|Ratio|Winner|Its time, by one bench of both (µs)", rows
    )


def whole_command(_: argparse.Namespace) -> None:
    rows = []
    for side in (1024, 16384):
        runs = [
            with_wall_ms(partial(tables, "bench", *SUM, f"N={side}", "--block=32,32"))
            for _ in range(6)
        ]
        walls = [wall_ms for _, wall_ms in runs[1:]]
        median_ns = statistics.median(result["timings"][0]["median_ns"] for result, _ in runs)
        rows.append(
            [
                f"{side}²",
                f"{median_ns / 1e3:.1f}",
                f"{statistics.median(walls):.0f}",
                f"{max(walls):.0f}",
            ]
        )
    show(
        "bench on the matrix sum, compiled already",
        "Size|Kernel (µs)|Median wall time (ms)|Longest of 5",
        rows,
    )


def sum_shapes(_: argparse.Namespace) -> None:
    import numpy

    words = [*SUM, "N=4096", "--block=block_size_x,block_size_y"]
    ours = with_wall_ms(lambda: tables("tune", *words, *sweep(SUM_SPACE, SUM_LIMITS)))
    text = SUM_FILE.read_text()
    kernel = text[text.index("__global__") : text.index("\n}\n", text.index("__global__")) + 3]
    a, side = numpy.random.default_rng(0).random(4096**2, numpy.float32), numpy.int32(4096)
    theirs = kernel_tuner(
        "sum2d",
        kernel,
        (4096, 4096),
        [a, a, numpy.zeros_like(a), side, side],
        SUM_SPACE,
        restrictions=SUM_LIMITS,
        answer=[None, None, a + a, None, None],
    )
    blocks = [
        ours[0]["timings"][0]["block"],
        "{block_size_x},{block_size_y},1".format(**theirs[0][0]),
    ]
    both = tables(
        "bench",
        *SUM,
        "N=4096",
        "--sweep=block=" + ",".join(block.replace(",", "x") for block in blocks),
    )
    times = {row["block"]: row["median_ns"] for row in both["timings"]}
    compare(
        "Block shapes of the 4096² sum", ours, theirs, [(block, times[block]) for block in blocks]
    )


def gemm_variants(options: argparse.Namespace) -> None:
    import numpy

    ours = with_wall_ms(lambda: tables("tune", *GEMM, *sweep(GEMM_SPACE, GEMM_LIMITS)))
    if options.record:
        rows = sorted(
            ours[0]["timings"],
            key=lambda row: [int(word.split("=")[1]) for word in row["variant"].split()],
        )
        Path(options.record).write_text(
            "".join(f"{row['variant']} ns={row['median_ns']:.0f}\n" for row in rows)
        )
    a, b = numpy.random.default_rng(0).random((2, GEMM_SIDE, GEMM_SIDE), numpy.float32)
    # Kernel Tuner takes the block from settings of its own names.
    space = {**GEMM_SPACE, "block_size_x": [2**i for i in range(5, 11)]}
    theirs = kernel_tuner(
        "gemm",
        GEMM_FILE.read_text(),
        (GEMM_SIDE, GEMM_SIDE),
        [a, b, numpy.zeros_like(a), numpy.int32(GEMM_SIDE)],
        space,
        grid_div_x=["BN"],
        grid_div_y=["BM"],
        restrictions=["block_size_x * TM * TN == BM * BN"],
        answer=[None, None, a @ b, None],
        atol=0.05,
    )
    winners = [
        ours[0]["timings"][0]["variant"],
        " ".join(f"{name}={theirs[0][0][name]}" for name in GEMM_SPACE),
    ]
    either = " || ".join(winner.replace("=", "==").replace(" ", " && ") for winner in winners)
    times = {
        row["variant"]: row["median_ns"]
        for row in tables("bench", *GEMM, *sweep(GEMM_SPACE, [either]))["timings"]
    }
    compare(
        f"Variants of a {GEMM_SIDE}² matrix product",
        ours,
        theirs,
        [(winner, times[winner]) for winner in winners],
    )


def winner_quality(_: argparse.Namespace) -> None:
    """The slow sweep times every shape that tune tries, and more, in full and in turn."""
    sides = [2**i for i in range(11)]
    limits = ["block.x * block.y >= 32", "block.x * block.y <= 1024"]
    slow = [*SUM, "N=4096", *sweep({"block.x": sides, "block.y": sides}, limits)]
    sweeps = [
        {row["block"]: row["median_ns"] for row in tables("bench", *slow)["timings"]}
        for _ in range(3)
    ]
    truth = {block: statistics.median(times[block] for times in sweeps) for block in sweeps[0]}
    rows = []
    for run in range(10):
        with tempfile.NamedTemporaryFile(suffix=".json") as log:
            program = [
                "-f",
                "--log-file",
                log.name,
                "-k",
                "sum2d",
                "--",
                BUILD / "programs" / "matrix_sum",
            ]
            wall_ms = with_wall_ms(partial(output, GPULAP, "tune", "--format=json", *program))[1]
            block = json.loads(Path(log.name).read_text())["tables"]["timings"][0]["block"]
        rows.append(
            [
                run + 1,
                block,
                f"{truth[block] / min(truth.values()) - 1:.2%}",
                f"{wall_ms / 1e3:.2f}",
            ]
        )
    show(
        f"tune on the running matrix sum, against {len(truth)} shapes timed in full",
        "Run|Winner|Behind the best|Wall time (s)",
        rows,
    )


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "command": whole_command,
    "winner": winner_quality,
    "sum": sum_shapes,
    "gemm": gemm_variants,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=list(PARTS))
    parser.add_argument("--record", help="save the matrix product's times, for the search's test")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only or PARTS:
            empty_caches(folder)
            PARTS[name](options)


if __name__ == "__main__":
    main()
