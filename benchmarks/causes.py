"""The scoreboard of `explain`: does it name the fault that was planted in each slow kernel, at the
right line, and predict what the fix gains? causes/pairs.cuh describes the pairs.

    causes.py [FILE.cu...]         builds and explains those programs, by default those in causes/
    causes.py causes/unseen/*.cu   the pairs that were written without sight of the rules
    causes.py --saved FOLDER ...   judges the evidence that an earlier run left, without a GPU
"""

import argparse
import json
import math
import os
import re
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import BUILD, ROOT, output, show, tables

MARK = re.compile(r"// HOT (\w+): ([a-z0-9-]+)(?:, of (\d+) launches)?$")


@dataclass
class Pair:
    name: str
    cause: str
    launches: int  # of the slow kernel, for one of the fixed
    lines: set[int] = field(default_factory=set)


@dataclass
class Score:
    pair: Pair
    named: str
    right_line: bool
    told_again: bool
    slow_ns: float
    fixed_ns: float
    predicted_ns: float  # the saving; 0 if none was predicted

    @property
    def saving_error(self) -> float:
        return abs(self.predicted_ns / (self.slow_ns - self.fixed_ns) - 1)

    @property
    def speedup_error(self) -> float:
        return abs(self.fixed_ns / (self.slow_ns - self.predicted_ns) - 1)


def pairs_in(source: Path) -> list[Pair]:
    pairs: dict[str, Pair] = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if mark := MARK.search(line):
            name, cause, launches = mark.groups()
            pairs.setdefault(name, Pair(name, cause, int(launches or 1))).lines.add(number)
    return list(pairs.values())


def score(pair: Pair, source: Path, result: Any) -> Score:
    def rows(table: str, ending: str) -> list[Any]:
        key = "subject" if table == "findings" else "kernel"
        return [row for row in result[table] if row[key] == f"{pair.name}_{ending}"]

    (slow,), (fixed,) = rows("explanations", "slow"), rows("explanations", "fixed")
    hottest = max(rows("lines", "slow"), key=lambda row: row["time_share"] or 0, default=None)
    return Score(
        pair,
        named=slow["cause"],
        right_line=hottest is not None
        and Path(hottest["file"] or "").name == source.name
        and hottest["line"] in pair.lines,
        told_again=any(row["rule"] == pair.cause for row in rows("findings", "fixed")),
        slow_ns=slow["median_ns"],
        fixed_ns=fixed["median_ns"] / pair.launches,
        predicted_ns=slow["saving_ns"] or 0,
    )


def explain(sources: list[Path], evidence: Path | None, words: list[str]) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:

        def build(source: Path) -> Path:
            program = Path(folder, source.stem)
            headers = ROOT / "benchmarks" / "causes"
            output("nvcc", "-O3", "-arch=native", "-lineinfo", "-I", headers, "-o", program, source)
            return program

        for program in list(pool.map(build, sources)):
            if evidence:
                os.environ["GPULAP_EVIDENCE"] = str(evidence / f"{program.name}.jsonl")
            yield tables("explain", *words, "-k", "*", "--", program)


def judge(sources: list[Path], evidence: Path) -> Iterator[Any]:
    for source in sources:
        saved = evidence / f"{source.stem}.jsonl"
        yield json.loads(output(BUILD / "programs" / "judge_evidence", saved))["tables"]


def show_scores(scores: list[Score]) -> None:
    show(
        "Each pair:",
        "Pair|Planted|Named|Line|Told again|Slow, µs|Fixed, µs|Predicted, µs",
        [
            [s.pair.name, s.pair.cause, "the same" if s.named == s.pair.cause else s.named]
            + ["right" if s.right_line else "wrong", "yes" if s.told_again else "no"]
            + [f"{ns / 1e3:.1f}" for ns in (s.slow_ns, s.fixed_ns, s.slow_ns - s.predicted_ns)]
            for s in scores
        ],
    )

    def share(count: int) -> str:
        return f"{count} of {len(scores)} ({math.floor(100 * count / len(scores))}%)"

    saving_error = statistics.median(s.saving_error for s in scores)
    speedup_error = statistics.median(s.speedup_error for s in scores)
    show(
        "In all:",
        "Measure|Result",
        [
            ["The cause is right", share(sum(s.named == s.pair.cause for s in scores))],
            ["The hottest line is right", share(sum(s.right_line for s in scores))],
            ["The fixed kernel is told the same again", share(sum(s.told_again for s in scores))],
            ["Median error of the time saved", f"{saving_error:.1%}"],
            ["Median error of the speed-up", f"{speedup_error:.1%}"],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the evidence there")
    parser.add_argument("--saved", type=Path, metavar="FOLDER")
    parser.add_argument("--no-counters", action="append_const", const="--no-counters", default=[])
    options = parser.parse_args()

    sources = options.sources or sorted((ROOT / "benchmarks" / "causes").glob("*.cu"))
    results = (
        judge(sources, options.saved)
        if options.saved
        else explain(sources, options.save, options.no_counters)
    )
    show_scores(
        [
            score(pair, source, result)
            for source, result in zip(sources, results)
            for pair in pairs_in(source)
        ]
    )


if __name__ == "__main__":
    main()
