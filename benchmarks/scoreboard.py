"""Whether trace's findings name a planted problem, and predict what fixing it saves.

    scoreboard.py record FOLDER [PROGRAM...]    needs a GPU, nvcc, PyTorch and JAX
    scoreboard.py score FOLDER                  needs only the folder

Each program has a slow and a fixed form, and marks its faulty lines with "PLANTED rule". Both forms
are timed by the program itself, untraced and traced. A program without marks counts as healthy.
"""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from measuring import BUILD, output, result_of, show, tables
from taking_turns import FOLDER, Program, end, wait_until_ready

FORMS = "slow", "fixed"
UNTRACED_TURNS = 3
PROGRAMS_AT_ONCE = 12  # each has four processes, which all need room on the GPU


def planted_in(source: Path) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if mark := re.search(r"(?:#|//) PLANTED ([a-z-]+)", line):
            lines.setdefault(mark[1], []).append(number)
    return lines


def command_for(source: Path) -> list[object]:
    if source.suffix == ".py":
        return [sys.executable, source]
    binary = BUILD / "scoreboard" / source.stem
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(exist_ok=True)
        libraries = ["-lcublas"] if "cublas" in source.read_text() else []
        output("nvcc", "-O2", "-g", "-arch=native", f"-I{FOLDER}", source, "-o", binary, *libraries)
    return [binary]


def record_together(sources: list[Path], folder: Path) -> None:
    with ThreadPoolExecutor() as pool:
        commands = dict(zip(sources, pool.map(command_for, sources)))

    runs: dict[Path, dict[str, Program]] = {source: {} for source in sources}
    for source, command in commands.items():
        for form in FORMS if planted_in(source) else ["fixed"]:
            trace = folder / f"{source.stem}.{form}.gpulap"
            runs[source][f"traced {form}"] = Program([*command, form], trace)
            if planted_in(source):
                runs[source][form] = Program([*command, form])
    everything = [program for programs in runs.values() for program in programs.values()]
    wait_until_ready(everything)

    for source, programs in runs.items():
        for turn in range(UNTRACED_TURNS):
            for name, program in programs.items():
                if name in FORMS or turn == UNTRACED_TURNS // 2:
                    program.take_turn()
        facts = {
            "file": source.name,
            "group": source.parent.name,
            "planted": planted_in(source),
            "steps_ns": {name: program.steps_ns for name, program in programs.items()},
        }
        (folder / f"{source.stem}.json").write_text(json.dumps(facts))
    end(everything)


def record(folder: Path, sources: list[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(sources), PROGRAMS_AT_ONCE):
        record_together(sources[first : first + PROGRAMS_AT_ONCE], folder)


def report_of(trace: Path) -> tuple[Any, list[Any]]:
    """Its context, and the findings that promise to save time."""
    report = result_of("report", trace, "-r", "summary,findings")
    return report["context"], [row for row in report["tables"]["findings"] if row["saving_share"]]


def replay_error(trace: Path, step_ns: int) -> float:
    answer = tables("report", trace, "-r", "what_if", "--what-if", "kernel:*=1x")["what_if"][0]
    return abs(float(answer["step_ns"]) / step_ns - 1)


@dataclass
class Score:
    name: str
    group: str
    slow_ns: float
    measured_ns: float
    predicted_ns: float
    first: bool  # the planted rules lead the findings
    lines: bool  # and each names one of its marked lines
    kept: list[str]  # the planted rules that the fixed form still has
    step_errors: list[float]  # of the detected step against the program's timer, in both forms
    replay_errors: list[float]

    @property
    def error(self) -> float:
        return self.predicted_ns / self.measured_ns - 1

    @property
    def close(self) -> bool:
        allowed_ns = max(0.2 * self.measured_ns, 0.02 * self.slow_ns)
        return abs(self.predicted_ns - self.measured_ns) <= allowed_ns


def score_of(path: Path, facts: Any) -> Score:
    planted = facts["planted"]
    timer_ns = {name: median(times) for name, times in facts["steps_ns"].items()}
    contexts, findings, step_errors, replay_errors = {}, {}, [], []
    for form in FORMS:
        trace = path.with_suffix(f".{form}.gpulap")
        contexts[form], findings[form] = report_of(trace)
        mean_ns = contexts[form]["steady_ns"] / contexts[form]["steps"]
        step_errors.append(abs(mean_ns / timer_ns[f"traced {form}"] - 1))
        replay_errors.append(replay_error(trace, contexts[form]["step_ns"]))

    # The trace also holds a few untimed steps, and its steps need not be the program's.
    steps = contexts["slow"]["steady_ns"] / timer_ns["traced slow"]
    leading = findings["slow"][: len(planted)]
    first = {row["rule"] for row in leading} == planted.keys()
    own = [next((row for row in findings["slow"] if row["rule"] == rule), None) for rule in planted]
    return Score(
        name=path.stem,
        group=facts["group"],
        slow_ns=timer_ns["slow"],
        measured_ns=timer_ns["slow"] - timer_ns["fixed"],
        predicted_ns=sum(row["saving_ns"] for row in own if row) / steps,
        first=first,
        lines=first
        and all(
            Path(row["file"] or "").name == facts["file"] and row["line"] in planted[row["rule"]]
            for row in leading
        ),
        kept=[row["rule"] for row in findings["fixed"] if row["rule"] in planted],
        step_errors=step_errors,
        replay_errors=replay_errors,
    )


def show_scores(scores: list[Score]) -> None:
    show(
        "Each program, in ms a step:",
        "Program|Slow|Saved|Predicted|Error|Comes first|Its line|Fixed form keeps|Steps are off by",
        (
            [
                score.name,
                *(
                    f"{ns / 1e6:.3f}"
                    for ns in [score.slow_ns, score.measured_ns, score.predicted_ns]
                ),
                f"{score.error:+.1%}" + ("" if score.close else " (far)"),
                *("yes" if good else "NO" for good in [score.first, score.lines]),
                " ".join(score.kept),
                ", ".join(f"{error:.1%}" for error in score.step_errors),
            ]
            for score in scores
        ),
    )

    groups = {score.group: [s for s in scores if s.group == score.group] for score in scores}
    show(
        "In all:",
        "Group|Programs|First, with its line|Median error|Within 20%, or 2% of the step|"
        "Fixed forms that keep it|Traces with steps within 2%|Worst replay",
        (
            [
                name,
                len(group),
                sum(score.lines for score in group),
                f"{median(abs(score.error) for score in group):.1%}",
                sum(score.close for score in group),
                sum(bool(score.kept) for score in group),
                f"{sum(e <= 0.02 for s in group for e in s.step_errors)} of {2 * len(group)}",
                f"{max(error for score in group for error in score.replay_errors):.2%}",
            ]
            for name, group in (groups | {"all": scores}).items()
        ),
    )


def healthy_row(path: Path, facts: Any) -> list[object]:
    context, findings = report_of(path.with_suffix(".fixed.gpulap"))
    timer_ns = facts["steps_ns"]["traced fixed"][0]
    return [
        path.stem,
        f"{timer_ns / 1e6:.2f}",
        f"{context['steady_ns'] / context['steps'] / timer_ns - 1:+.1%}",
        ", ".join(f"{row['rule']} {row['saving_share']:.0%}" for row in findings),
    ]


def score_all(folder: Path) -> None:
    scores, healthy = [], []
    for path in sorted(folder.glob("*.json")):
        facts = json.loads(path.read_text())
        if not all(facts["steps_ns"].values()):
            print(path.stem, "did not run")
        elif facts["planted"]:
            scores.append(score_of(path, facts))
        else:
            healthy.append(healthy_row(path, facts))

    if scores:
        show_scores(scores)
    if healthy:
        show("Healthy programs:", "Program|Step (ms)|Steps are off by|Findings", healthy)


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(Path(sys.argv[2]), [*map(Path, sys.argv[3:])] or sorted(FOLDER.glob("*/*.[pc][yu]")))
    else:
        score_all(Path(sys.argv[2]))
