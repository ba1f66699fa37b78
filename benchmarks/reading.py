"""How a report's time grows with its records and files, and how soon the tool starts. No GPU."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from measuring import BUILD, GPULAP, ROOT, output, show, tables, with_wall_ms

from export import SIZES, cost, synthetic

TABLES = ["cuda_kern_exec_sum", "nvtx_gpu_proj_sum", "cuda_gpu_trace", "cuda_api_trace"]


def growth(folder: Path) -> None:
    traces, rows = [synthetic(folder, records // 2) for records in SIZES], []
    for words in [[], ["--range", "layer"], *(["--csv", "-r", name] for name in TABLES)]:
        (small_s, _), (large_s, memory_mb) = (cost("report", trace, *words) for trace in traces)
        times = f"{small_s:.2f} s", f"{large_s:.2f} s", f"{large_s / small_s:.1f}×"
        rows.append([" ".join(["report", *words]), *times, f"{memory_mb} MB"])
    show("Reports", "Command|1 million records|10 million|Growth|Memory", rows)


def merging(folder: Path) -> None:
    rows, rank = [], synthetic(folder, 1000).read_bytes()
    for count in 1000, 4000:
        paths = [folder / f"rank{number}.gpulap" for number in range(count)]
        for path in paths:
            path.write_bytes(rank)
        seconds, memory_mb = cost("report", *paths)
        rows.append([f"{count:,}", f"{seconds:.2f} s", f"{memory_mb} MB"])
    show("Merging files of 2,000 records", "Files|Time|Memory", rows)


def large_job(folder: Path) -> None:
    paths = [folder / f"large{rank}.gpulap" for rank in range(1024)]
    for rank, path in enumerate(paths):
        output(BUILD / "programs" / "synthetic", path, 50_000, "--rank", rank)
    seconds, memory_mb = cost("report", *paths)
    first = tables("report", *paths, "-r", "findings")["findings"][0]
    row = [f"{seconds:.1f} s", f"{memory_mb} MB", f"{first['rule']}: {first['subject']}"]
    show("1,024 ranks of 100,000 records, with stacks", "Time|Memory|First finding", [row])


def start() -> None:
    rows = []
    for words in ["--help"], ["report", str(ROOT / "examples" / "matrix_sum.gpulap")]:
        times_ms = [with_wall_ms(partial(output, GPULAP, *words))[1] for _ in range(51)]
        rows.append([words[0], f"{median(times_ms):.1f} ms"])
    show("Starting", "Command|Wall time", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))
        merging(Path(scratch))
        large_job(Path(scratch))
    start()
