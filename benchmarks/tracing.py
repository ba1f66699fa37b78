"""What `trace` costs, beside bare CUPTI, torch.profiler and Proton.

Usage: tracing.py [torch] [stacks] [graphs] [storm] [tables] [start] [size] [long].
Each tracer gets several waiting processes, which take turns, so that drift and a process's luck
fall on all alike. GPULAP_EARLIER may name the command of an earlier release, to run beside them."""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from measuring import BUILD, GPULAP, output, show, tables, with_wall_ms

PROGRAMS = BUILD / "programs"
LOOP = [sys.executable, str(Path(__file__).resolve().parent / "programs" / "torch_loop.py")]
STORM = [str(PROGRAMS / "launch_storm")]
OURS = ["nothing", "bare CUPTI", "gpulap", "gpulap --stacks none", "gpulap --api none"]
EARLIER = ["earlier"] if "GPULAP_EARLIER" in os.environ else []


def under(tracer: str, command: list[str]) -> list[str]:
    if tracer.startswith("gpulap"):
        return [str(GPULAP), "trace", "--log-file=/dev/null", *tracer.split()[1:], *command]
    if tracer == "earlier":
        return [os.environ["GPULAP_EARLIER"], "trace", "--log-file=/dev/null", *command]
    if tracer == "bare CUPTI":
        found = {row["check"]: row["message"] for row in CHECKS}
        injection = f"CUDA_INJECTION64_PATH={PROGRAMS / 'libbare_cupti.so'}"
        return ["env", injection, f"GPULAP_CUPTI={found['cupti'].split(', ')[1]}", *command]
    return command if tracer == "nothing" else [*command, tracer]


class Subject:
    def __init__(self, tracer: str, command: list[str]) -> None:
        self.tracer, pipe = tracer, subprocess.PIPE
        self.process = subprocess.Popen(
            under(tracer, command), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        )

    def tell(self, line: str) -> None:
        assert self.process.stdin
        print(line, file=self.process.stdin, flush=True)

    def answer(self) -> list[float]:
        assert self.process.stdout
        return [float(word) for word in self.process.stdout.readline().split()]

    def ask(self, line: str) -> list[float]:
        self.tell(line)
        return self.answer()

    def end(self) -> None:
        self.process.communicate()


def ask_all(subjects: list[Subject], line: str) -> None:
    for subject in subjects:
        subject.tell(line)
    for subject in subjects:
        subject.answer()


def show_added(title: str, subjects: list[Subject], line: str, rounds: int) -> None:
    """What each tracer adds to the bare time. All warm up at once."""
    samples: dict[str, list[float]] = {subject.tracer: [] for subject in subjects}
    ask_all(subjects, line)
    for _ in range(rounds):
        for subject in random.sample(subjects, len(subjects)):
            samples[subject.tracer].append(subject.ask(line)[0] / 1000)

    bare = median(samples.pop("nothing"))
    rows = [
        (name, *(f"{us - bare:.2f}" for us in quantiles(times))) for name, times in samples.items()
    ]
    show(f"{title}: {bare:.2f} µs bare", "Tracer|Added, lower quartile|Median|Upper quartile", rows)


def start_loops(names: list[str]) -> list[Subject]:
    subjects = [Subject(name, LOOP) for name in names]
    ask_all(subjects, "add 1")
    return subjects


def end_all(subjects: list[Subject]) -> None:
    with ThreadPoolExecutor(len(subjects)) as pool:
        pool.map(Subject.end, subjects)


def torch() -> None:
    subjects = start_loops([*OURS, *EARLIER, "torch.profiler", "Proton"] * 3)
    show_added("A PyTorch operation", subjects, "add 1500", 11)
    end_all(subjects)


def stacks() -> None:
    ours = ["nothing", "gpulap", "gpulap --stacks none", *EARLIER]
    subjects = start_loops([*ours, "torch.profiler, stacks", "Proton, stacks"] * 3)
    show_added("An operation in nested modules", subjects, "modules 512", 19)
    show_added("A training step", subjects, "training 3", 9)
    end_all(subjects)


def graphs() -> None:
    ways = [f"gpulap --graphs {way}" for way in ("nodes", "sampled", "whole")]
    subjects = start_loops(["nothing", *ways, "torch.profiler"] * 2)
    show_added("A graph of 400 tiny kernels", subjects, "graph 128", 3)
    end_all(subjects)


def storm() -> None:
    subjects = [Subject(name, STORM) for name in [*OURS, *EARLIER] * 3]
    for threads in (1, 4):
        show_added(f"A launch, {threads}-threaded", subjects, f"10000 {threads}", 5)
    end_all(subjects)


def time_to_tables() -> None:
    peer = Subject("torch.profiler", LOOP)
    ours = Subject("gpulap", ["sh", "-c", '"$@"; date +%s.%N', "sh", *LOOP])
    peer.ask("add 50000")
    ours.ask("add 50000")
    exit_s = float(ours.process.communicate()[0])
    ours_s, peer_s = time.time() - exit_s, peer.ask("table")[0]
    peer.end()
    row = (f"{ours_s:.3f}", f"{peer_s:.2f}", f"{peer_s / ours_s:.0f}")
    show("Tables for 50,000 operations", "gpulap (s)|torch.profiler (s)|Times sooner", [row])


def start() -> None:
    samples: dict[str, list[float]] = {"nothing": [], "gpulap": []}
    for name in [*samples] * 7:
        command = under(name, [str(PROGRAMS / "shared_tiles")])
        samples[name].append(with_wall_ms(partial(output, *command))[1])
    rows = [(name, f"{median(ms):.0f}") for name, ms in samples.items()]
    show("A trivial program, from start to tables", "Under|Wall time (ms)", rows)


def size_row(command: list[str], early: str, late: str) -> list[object]:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        path = f"{folder}/size.gpulap"
        subject = Subject(f"gpulap -o {path}", command)
        peaks_mb = [f"{subject.ask(line)[1] / 1000:.0f}" for line in (early, late)]
        subject.end()
        rows = tables("report", "-rcuda_gpu_kern_sum", path)["cuda_gpu_kern_sum"]
        kernels = sum(row["Instances"] for row in rows)
        return [late, kernels, f"{os.path.getsize(path) / kernels:.1f}", *peaks_mb]


def size() -> None:
    runs = [
        (STORM, "100000 1", "400000 1"),
        (LOOP, "modules 50000", "modules 250000"),
        (LOOP, "training 50", "training 250"),
    ]
    with ThreadPoolExecutor() as pool:
        rows = list(pool.map(lambda run: size_row(*run), runs))
    show("With stacks", "Run|Kernels|Bytes for each|Memory early (MB)|Late", rows)


def long() -> None:
    floor, ours = Subject("bare CUPTI", STORM), Subject("gpulap -o long.gpulap", STORM)
    floor_mb = floor.ask("500000 1")[1] / 1000
    floor.end()
    early_mb, late_mb = ours.ask("500000 1")[1] / 1000, ours.ask("19500000 1")[1] / 1000
    _, saving_ms = with_wall_ms(ours.end)
    result = tables("report", "long.gpulap")
    lacking = [row["message"] for row in result["findings"] if row["rule"] == "incomplete-trace"]
    rows = [
        ("Kernels recorded", result["cuda_gpu_kern_sum"][0]["Instances"]),
        ("Launch calls recorded", result["cuda_api_sum"][0]["Num Calls"]),
        ("Reported missing", lacking or "nothing"),
        ("Peak memory under bare CUPTI, after 0.5 million (MB)", f"{floor_mb:.0f}"),
        ("Under gpulap, after 0.5 and 20 million (MB)", f"{early_mb:.0f}, {late_mb:.0f}"),
        ("Bytes on disk for a launch and its call", f"{os.path.getsize('long.gpulap') / 2e7:.1f}"),
        ("Saving and tables (s)", f"{saving_ms / 1000:.1f}"),
    ]
    show("20 million launches", "Measure|Value", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (torch, stacks, graphs, storm, start, size, long)}
    parts["tables"] = time_to_tables
    CHECKS = tables("doctor")["checks"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or parts:
            parts[part]()
