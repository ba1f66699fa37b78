"""Whether GPU time gets the right line and operator, and whether the peak of memory is right.

Usage: attribution.py [eager] [compiled] [jax] [PROGRAM]. The last is a C++ program that was
built with -g from sources in its own folder. Files are left in the working directory.

For PyTorch, the truth comes from another process, which runs the same steps under torch.profiler
with a range around each line's call. The two lists of GPU work are matched one by one."""

import json
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from measuring import GPULAP, ROOT, output, result_of, show, tables

PROGRAMS = ROOT / "benchmarks" / "programs"
MODELS = ["transformer", "convolutional"]
# torch.profiler cannot tell a graph's lines, so a graph is held against the same steps without one.
WAYS = {"eager": ["eager", "graph"], "compiled": ["compiled", "compiled-graph"]}


class Work(NamedTuple):
    name: str
    ns: float
    line: int | None


def plain_name(name: str) -> str:
    """What two demanglers, and a graph's copy and a stream's, agree on."""
    if name.lower().startswith(("memcpy", "memset")):
        return name[:6].lower()
    return re.split(r"[<(]", name.removeprefix("void ").replace("(anonymous namespace)", ""))[0]


def true_work(path: str) -> list[Work]:
    """Backward work has the line of the forward operator with the same sequence number."""
    events = [e for e in json.loads(Path(path).read_text())["traceEvents"] if e.get("ph") == "X"]
    events.sort(key=lambda event: event["ts"])
    lines = [e for e in events if e["cat"] == "user_annotation" and e["name"].startswith("line ")]
    numbered = [e for e in events if "Sequence number" in e.get("args", {})]
    nodes = [e for e in numbered if e["name"].startswith("autograd::engine")]
    forward = {e["args"]["Sequence number"]: e for e in numbered if not e["args"]["Fwd thread id"]}
    calls = {
        e["args"]["correlation"]: e for e in events if e["cat"] in ("cuda_runtime", "cuda_driver")
    }

    def around(event: Any, others: list[Any]) -> Any:
        same_thread = (other for other in others if other["tid"] == event["tid"])
        return next((o for o in same_thread if 0 <= event["ts"] - o["ts"] <= o["dur"]), None)

    def line_of(call: Any) -> int | None:
        node = around(call, nodes)
        source = forward.get(node["args"]["Sequence number"]) if node else call
        line = source and around(source, lines)
        return int(line["name"].split()[1]) if line else None

    return [
        Work(plain_name(e["name"]), e["dur"] * 1000, line_of(calls[e["args"]["correlation"]]))
        for e in events
        if e["cat"] in ("kernel", "gpu_memcpy", "gpu_memset")
    ]


def our_work(trace: str) -> list[Work]:
    output(GPULAP, "export", trace, "--range=measured", "-f", "-o", trace + ".sqlite")
    database = sqlite3.connect(trace + ".sqlite")
    lines: dict[int | None, int | None] = {None: None}
    for frame, parent, line, kind in database.execute(
        "SELECT id, parent, line, kind FROM GPULAP_FRAMES ORDER BY id"
    ):
        lines[frame] = line if kind == 1 else lines[parent]

    stored = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    kernel = "(SELECT value FROM StringIds WHERE id = demangledName)"
    selects = [
        f"SELECT start, {name}, end - start, gpulapFrame FROM CUPTI_ACTIVITY_KIND_{kind}"
        for kind, name in [("KERNEL", kernel), ("MEMCPY", "'memcpy'"), ("MEMSET", "'memset'")]
        if f"CUPTI_ACTIVITY_KIND_{kind}" in stored
    ]
    rows = database.execute(" UNION ALL ".join(selects) + " ORDER BY 1")
    return [Work(plain_name(name), ns, lines[frame]) for _, name, ns, frame in rows]


def judge_lines(ours: list[Work], truth: list[Work], steps: int = 10) -> list[str]:
    """The shares of our GPU time whose line is right, is wrong, and has no counterpart to tell."""
    ours_a_step, truth = len(ours) // steps, truth[-len(truth) // steps :]
    times: Counter[bool] = Counter()
    for start in range(0, len(ours), ours_a_step):
        step = ours[start : start + ours_a_step]
        matcher = SequenceMatcher(None, [w.name for w in step], [w.name for w in truth], False)
        for at, true_at, count in matcher.get_matching_blocks():
            for work, true in zip(step[at : at + count], truth[true_at:], strict=False):
                if true.line:
                    times[work.line == true.line] += int(work.ns)

    total = sum(work.ns for work in ours)
    return [f"{ns / total:.2%}" for ns in (times[True], times[False], total - times.total())]


def judge_operators(ours: list[Any], truth: dict[str, float]) -> list[str]:
    """The worst error among operators with 1% of the time or more, and all errors' sum."""
    totals, total = {row["op"]: row["gpu_ns"] for row in ours}, sum(truth.values())
    errors = {op: abs(totals.get(op, 0) - truth.get(op, 0)) for op in {*totals, *truth}}
    worst = max((errors[op] / ns, op) for op, ns in truth.items() if ns >= total / 100)
    return [f"{worst[0]:.2%} ({worst[1]})", f"{sum(errors.values()) / total:.2%}"]


def warm_up(truths: list[str]) -> dict[str, Any]:
    """Starts all processes at once, and waits until they are ready."""
    commands: dict[str, list[object]] = {}
    for model, truth in product(MODELS, truths):
        script = [sys.executable, PROGRAMS / "staged_models.py", model]
        commands[f"{model}-{truth}.json"] = [*script, truth, f"{model}-{truth}.json"]
        for way in WAYS[truth]:
            options = ["-f", f"-o{model}-{way}.gpulap", "--log-file=/dev/null"]
            commands[f"{model}-{way}"] = [GPULAP, "trace", *options, *script, way]

    pipe = subprocess.PIPE
    processes: dict[str, Any] = {
        name: subprocess.Popen([*map(str, command)], stdin=pipe, stdout=pipe, text=True)
        for name, command in commands.items()
    }
    for process in processes.values():
        process.stdout.readline()
    return processes


def take_turns(processes: dict[str, Any]) -> None:
    """The peak that each prints goes into a file of its name."""
    for name, process in processes.items():
        process.stdin.close()
        Path(name + ".peak").write_text(process.stdout.readline())
    for process in processes.values():
        process.wait()


def judge(truth: str) -> None:
    rows = []
    for model in MODELS:
        for way in WAYS[truth]:
            trace, true_path = f"{model}-{way}.gpulap", f"{model}-{truth}.json"
            result = result_of("report", "--range=measured", "-rop_sum", trace)
            peak = int(Path(f"{model}-{way}.peak").read_text())
            true_totals = json.loads(Path(true_path + ".totals").read_text())
            found = [result["context"][key] for key in ("peak_tensor_bytes", "peak_bytes")]
            rows.append(
                [
                    f"{model}, {way}",
                    *judge_lines(our_work(trace), true_work(true_path)),
                    *judge_operators(result["tables"]["op_sum"], true_totals),
                    f"{peak / 1e6:.0f}",
                    *(f"{bytes / peak - 1:+.2%}" for bytes in found),
                ]
            )
    header = "Model|Right line|Wrong|Unmatched|Worst operator|All|Peak (MB)|Tensors|In use"
    show("PyTorch", header, rows)


def show_lines(title: str, folder: Path, pattern: str, *words: object) -> None:
    """A line is right if its statement matches the pattern. A launch may go on in the next line."""
    output(GPULAP, "trace", "-f", f"-o{title}.gpulap", f"--log-file={title}.txt", *words)
    found = tables("report", "-rline_sum,cuda_gpu_trace", f"{title}.gpulap")
    total, right, rows = sum(row["Duration (ns)"] for row in found["cuda_gpu_trace"]), 0, []
    for row in (row for row in found["line_sum"] if row["launches"]):
        path = folder / Path(row["file"]).name
        source = path.read_text().splitlines()[row["line"] - 1 :] if path.exists() else [""]
        text = source[0].strip()
        if source[1:] and source[1].lstrip().startswith("<<<"):
            text += source[1].strip()
        right += row["gpu_ns"] * bool(re.search(pattern, text))
        rows.append(
            (f"{row['file']}:{row['line']}", row["launches"], row["gpu_percent"], text[:60])
        )
    show(f"{title}: {right / total:.2%} at lines with work", "Line|Launches|Time (%)|Source", rows)


if __name__ == "__main__":
    parts = sys.argv[1:] or [*WAYS, "jax"]
    take_turns(warm_up([part for part in parts if part in WAYS]))
    for part in parts:
        if part in WAYS:
            judge(part)
        elif part == "jax":
            script = PROGRAMS / "jax_steps.py"
            show_lines("JAX", PROGRAMS, "# work", "-ccudaProfilerApi", sys.executable, script)
        else:
            show_lines(Path(part).name, Path(part).parent, r"<<<|cudaMem(cpy|set)", part)
