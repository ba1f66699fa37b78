"""How long explain takes, and what a capture adds to a program. Needs `make programs`."""

import statistics

from measuring import BUILD, GPULAP, ROOT, output, show, with_wall_ms

RUNS = 3
SUM = BUILD / "programs" / "matrix_sum"
MANY = BUILD / "programs" / "many_kernels"
TILES = [
    ROOT / "examples" / "shared_tiles.cu",
    *("-k", "tile*", "-k", "slip_dynamic", "out=out[1024]"),
    *("--grid", 1, "--block", "32,32", "--smem", 4096),
]


def median_s(*words: object) -> str:
    times = [with_wall_ms(lambda: output(*words))[1] for _ in range(RUNS)]
    return f"{statistics.median(times) / 1e3:.2f} s"


def main() -> None:
    output(GPULAP, "bench", *TILES)  # fills the compile cache
    show(
        f"Whole commands, the median of {RUNS} runs:",
        "Command|Time",
        [
            ["`explain` on six tile kernels, compile cached", median_s(GPULAP, "explain", *TILES)],
            ["The 4096² matrix sum by itself", median_s(SUM)],
            ["`bench` on that program", median_s(GPULAP, "bench", "--", SUM)],
            ["`explain` on that program", median_s(GPULAP, "explain", "--", SUM)],
            ["`explain` on 100 kernels", median_s(GPULAP, "explain", "-k", "*", "--", MANY)],
        ],
    )


if __name__ == "__main__":
    main()
