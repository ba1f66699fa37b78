"""Runs a built gpulap. GPULAP_BUILDS lists the build folders to test, the plain one first."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
EXAMPLES = ROOT / "examples"
KERNELS = ROOT / "tests" / "kernels"
# scripts/setup.sh makes these, each with a CPU build of PyTorch.
WITH_TORCH = sorted((ROOT / "build" / "pythons").glob("*/bin/python3"))
CHECKED = KERNELS / "checked.cu"
TWICE = [CHECKED, "-k", "twice", "n=1024", "in=rand[n]", "out=out[n]", "--threads", "n"]
TRANSPOSE = [
    KERNELS / "tunable.cu",
    "-k",
    "transpose",
    "n=1024",
    "in=rand[n*n]",
    "--threads",
    "n,n",
]
FRAMEWORKS = [sys.executable, ROOT / "tests" / "gpu" / "programs" / "frameworks.py"]
_NAMED = os.environ.get("GPULAP_BUILDS", f"{ROOT}/build/release:{ROOT}/build/sanitized")
BUILDS = [Path(folder).resolve() for folder in _NAMED.split(":")]
PROGRAMS = BUILDS[0] / "programs"
HAS_GPU = any(Path("/dev").glob("nvidia[0-9]*")) or Path("/dev/dxg").exists()
SANITIZER_EXIT = 86


class Gpulap:
    def __init__(self, build, folder, cache):
        self.build, self.folder = build, folder
        self.path = build / "bin" / "gpulap"
        self.env = {
            **os.environ,
            "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
            "XDG_CACHE_HOME": str(cache),
            "COLUMNS": "120",
        }

    def start(self, *words, env=None, **options):
        """The running process, with its output piped."""
        return subprocess.Popen(
            [self.path, *map(str, words)],
            cwd=self.folder,
            env={**self.env, **{key: str(value) for key, value in (env or {}).items()}},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
        )

    def __call__(self, *words, code=0, timeout=120, **options):
        """Runs to the end, and checks the exit code unless `code` is None."""
        with self.start(*words, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
        assert process.returncode != SANITIZER_EXIT, err
        assert code is None or process.returncode == code, f"{process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def result(self, command, *words, **options):
        """The JSON that a command prints, kept apart from a program's own output."""
        log = self.folder / "printed.json"
        log.unlink(missing_ok=True)
        self(command, "--format", "json", "--log-file", log, *words, **options)
        return json.loads(log.read_text())

    def tables(self, command, *words, **options):
        return self.result(command, *words, **options)["tables"]


def fake_driver(build):
    """The variables that put a program under that build's fake driver and CUPTI."""
    folder = build / "fake"
    return {"LD_LIBRARY_PATH": str(folder), "GPULAP_CUPTI": str(folder / "libcupti.so.13")}


def picks(names):
    """The words that choose these kernels."""
    return [word for name in names for word in ("-k", name)]


def rules(tables):
    return {finding["rule"] for finding in tables["findings"]}


def lacking(tables):
    """What a trace says that it lacks."""
    return " ".join(f["message"] for f in tables["findings"] if f["rule"] == "incomplete-trace")


def counts(tables, name="cuda_gpu_kern_sum"):
    """How often each row of a trace's summary occurred, by its name without a signature."""
    result = {}
    for row in tables[name]:
        label = next(row[key] for key in ("Name", "Range", "Operation") if key in row)
        count = next(row[key] for key in ("Instances", "Num Calls", "Count") if key in row)
        label = label.removeprefix("void ").split("(")[0]
        result[label] = result.get(label, 0) + count
    return result


def summary(tables):
    return " ".join(row["message"] for row in tables["summary"])


def ranked(tables):
    return [row for row in tables["timings"] if row["rank"]]


def by_kernel(tables):
    return {row["kernel"]: row for row in tables["timings"]}


def threads_of(row):
    """The threads of a row's block, and of its whole grid."""
    block = math.prod(map(int, row["block"].split(",")))
    return block, block * math.prod(map(int, row["grid"].split(",")))


def refusing_cupti(folder):
    """Builds a CUPTI that answers as if the counters were reserved for administrators."""
    source = "int cuptiActivityEnable; int cuptiProfilerInitialize(void) { return 35; }"
    source += "int cuptiPCSamplingEnable(void) { return 35; }"
    cupti = folder / "refusing.so"
    subprocess.run(["cc", "-shared", "-xc", "-o", cupti, "-"], input=source.encode(), check=True)
    return cupti
