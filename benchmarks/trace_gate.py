"""How often compare fails a rerun of a training script, and how often it finds a planted 5%.

trace_gate.py record FOLDER    needs a GPU and PyTorch
trace_gate.py score FOLDER     needs only the folder
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import GPULAP, ROOT, show
from taking_turns import Program, end, wait_until_ready

SCRIPT = ROOT / "benchmarks" / "programs" / "gated_training.py"
RUNS = {"unchanged": 20, "kernel": 10, "host": 10}
AT_ONCE = 21


def record(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    runs = sorted((run / count, kind, run) for kind, count in RUNS.items() for run in range(count))
    kinds = {"base": "unchanged"} | {f"{kind}{run}": kind for _, kind, run in runs}
    timers = {}
    for first in range(0, len(kinds), AT_ONCE):
        programs = {
            name: Program(
                [sys.executable, SCRIPT, kind], folder / f"{name}.gpulap", "-ccudaProfilerApi"
            )
            for name, kind in list(kinds.items())[first : first + AT_ONCE]
        }
        wait_until_ready(programs.values())
        for name, program in programs.items():
            program.take_turn()
            timers[name] = program.steps_ns[0]
        (folder / "timers.json").write_text(json.dumps(timers))
        end(list(programs.values()))


def rows(folder: Path) -> Iterator[list[object]]:
    timers = json.loads((folder / "timers.json").read_text())
    gate = [str(GPULAP), "compare", "--fail-slower=2%", str(folder / "base.gpulap")]
    for kind, count in RUNS.items():
        names = [f"{kind}{run}" for run in range(count)]
        ratios = [timers[name] / timers["base"] for name in names]
        codes = [
            subprocess.run([*gate, folder / f"{name}.gpulap"], capture_output=True).returncode
            for name in names
        ]
        assert set(codes) <= {0, 1}
        yield [kind, count, f"{min(ratios):.3f} to {max(ratios):.3f}", sum(codes)]


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(Path(sys.argv[2]))
    else:
        header = "Change|Runs|Step, by its own timer|The gate fails"
        show("Against one base, with --fail-slower 2%:", header, rows(Path(sys.argv[2])))
