"""What gpulap says of a job's ranks. No GPU.

Without arguments: how often it finds a made-up straggler, and how often it blames an even rank.
With folders of torch.profiler's JSON, a job in each: its overlap and idle time beside those of
HolisticTraceAnalysis, which must be installed."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import ROOT, show, tables

sys.path.insert(0, str(ROOT / "tests"))

JOBS = 20
COMPUTE_US = 10_000


def training(*ranks: Any, steps: int, noise: float, late: float) -> None:
    from simulated_runs import all_reduce

    for _ in range(steps):
        for gpu in ranks:
            factor = gpu.random.gauss(1, noise) + (late if gpu.number == 1 else 0)
            gpu.launch("backward", COMPUTE_US * factor)
        all_reduce(ranks, 200)
        for gpu in ranks:
            gpu.wait(7, gpu.record(20))
            gpu.launch("update", 100)
            gpu.sync()


def blamed(folder: Path, ranks: int, **settings: float) -> Iterator[list[str]]:
    from simulated_runs import save, simulate

    for seed in range(JOBS):
        path = save(folder / "job.sqlite", *simulate(training, ranks, seed, **settings))
        found = tables("report", path, "-r", "findings")["findings"]
        path.unlink()
        yield [row["subject"] for row in found if row["rule"] == "straggler"]


def straggler_rows(folder: Path) -> Iterator[list[object]]:
    for ranks, steps in (2, 4), (2, 50), (8, 4), (8, 50), (64, 4), (64, 20):
        for noise in 0.01, 0.05:
            even, *uneven = (
                list(blamed(folder, ranks, steps=steps, noise=noise, late=late))
                for late in (0, 0.05, 0.2)
            )
            found = (jobs.count(["process (pid 101)"]) for jobs in uneven)
            yield [ranks, steps, f"{noise:.0%}", sum(map(bool, even)), *found]


def peer_rows(folder: Path) -> Iterator[list[object]]:
    from hta.trace_analysis import TraceAnalysis

    peer = TraceAnalysis(trace_dir=str(folder), include_last_profiler_step=True)
    times = peer.get_temporal_breakdown(visualize=False).set_index("rank")
    overlaps = peer.get_comm_comp_overlap(visualize=False).set_index("rank")
    own = tables("report", *sorted(folder.iterdir()), "-r", "rank_sum,steps")
    for row in own["rank_sum"]:
        rank, scale = row["rank"] or 0, len(own["steps"]) / 1e6
        busy_ns = row["compute_ns"] + row["communication_ns"] + row["copy_ns"]
        idle_ms = times["idle_time(us)"][rank] / 1e3
        overlap = row["hidden_ns"] / max(row["hidden_ns"] + row["communication_ns"], 1)
        yield [
            f"{folder.name}, rank {rank}",
            f"{overlap:.2%}",
            f"{overlaps['comp_comm_overlap_pctg'][rank]:.2f}%",
            f"{busy_ns * scale:.2f}",
            f"{times['kernel_time(us)'][rank] / 1e3 - idle_ms:.2f}",
            f"{row['idle_ns'] * scale:.2f}",
            f"{idle_ms:.2f}",
        ]


if __name__ == "__main__":
    if sys.argv[1:]:
        rows = [row for folder in sys.argv[1:] for row in peer_rows(Path(folder))]
        header = "Trace|Overlap|The peer's|Busy (ms)|The peer's|Idle (ms)|The peer's"
        show("Over all steps:", header, rows)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            header = "Ranks|Steps|Noise|Even ranks blamed|5% late: found|20% late: found"
            show(f"Of {JOBS} made-up jobs each:", header, straggler_rows(Path(scratch)))
