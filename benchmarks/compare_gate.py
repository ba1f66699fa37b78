"""How often compare cries wolf over separate runs of bench, and how often it finds 3%."""

import statistics
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from measuring import GPULAP, ROOT, output, show, tables, with_wall_ms

RUNS = 20
SOURCE = ROOT / "benchmarks" / "gate_kernels.cu"


def bench(saved: Path, scale: float) -> Path:
    """About 50 µs for `spin` and `add` on an H100, and 2 µs for `tiny`, which is never scaled."""
    arguments = [f"cycles={round(99_000 * scale)}", f"n={round(11_000_000 * scale)}"]
    arguments += ["a=rand[n]", "b=rand[n]", "c=zeros[n]", "--grid=264", "--block=1024"]
    output(GPULAP, "bench", SOURCE, *arguments, "-o", saved)
    return saved


def main() -> None:
    verdicts: dict[tuple[str, str], Counter[str]] = {}
    ratios: dict[tuple[str, str], list[float]] = {}
    walls_ms = []
    with tempfile.TemporaryDirectory() as name:
        base = bench(Path(name) / "base.json", 1)
        for run in range(RUNS):
            for change, scale in [("unchanged", 1), ("3% more work", 1.03)]:
                new, wall_ms = with_wall_ms(
                    partial(bench, Path(name) / f"{run}-{scale}.json", scale)
                )
                walls_ms.append(wall_ms)
                for row in tables("compare", base, new)["changes"]:
                    verdicts.setdefault((row["name"], change), Counter())[row["verdict"]] += 1
                    ratios.setdefault((row["name"], change), []).append(row["ratio"])
    names = ["same", "slower", "faster", "unsure"]
    show(
        f"{RUNS} separate runs against one base ({statistics.median(walls_ms):.0f} ms a run):",
        "Kernel|Change|Ratios|" + "|".join(names),
        (
            [
                *key,
                f"{min(ratios[key]):.3f} to {max(ratios[key]):.3f}",
                *map(counts.__getitem__, names),
            ]
            for key, counts in sorted(verdicts.items())
        ),
    )


if __name__ == "__main__":
    main()
