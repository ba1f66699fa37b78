"""The recorder reads real interpreters and real builds of PyTorch, under the fake driver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILDS, ROOT, WITH_TORCH, Gpulap, counts, fake_driver, rules, summary


def find_python(minor):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
    found = [*pyenv.glob(f"3.{minor}.*/bin/python3"), shutil.which(f"python3.{minor}")]
    found += [python.with_name(f"python3.{minor}") for python in WITH_TORCH]
    for python in found:
        if (
            python
            and Path(python).exists()
            and not subprocess.call([python, "-V"], stderr=subprocess.DEVNULL)
        ):
            return python
    pytest.skip(f"needs Python 3.{minor}")


@pytest.fixture
def trace(tmp_path, cache):
    """Traces a script. Python cannot load the recorder of the build with sanitizers."""
    gpulap = Gpulap(BUILDS[0], tmp_path, cache)
    gpulap.env |= fake_driver(gpulap.build)
    gpulap.env["PYTHONPATH"] = f"{ROOT}/tests/fake:{tmp_path}/env/site-packages"

    def run(python, script, *words, name="main.py"):
        (tmp_path / name).write_text("from fake_gpu import *\n" + script)
        tables = ["-r", "line_sum,idle_sum,op_sum,call_tree,nvtx_sum,findings"]
        return gpulap.tables("trace", "-f", "-o", "run.gpulap", *tables, *words, python, name)

    run.gpulap = gpulap
    return run


def times_by_marker(tables, script, table="line_sum", key="gpu_ns"):
    """The GPU time of each of the user's lines, by the comment that ends it."""
    lines = ["", "", *script.splitlines()]
    rows = (row for row in tables[table] if row["line"])
    found = {}
    for row in rows:
        marker = lines[row["line"]].partition("# ")[2]
        found[marker] = found.get(marker, 0) + row[key]
    return found


def add_package(folder, text):
    packages = folder / "env" / "site-packages"
    packages.mkdir(parents=True)
    (packages / "package.py").write_text(text)


PLAIN = """import threading, package
start()
class Größe:
    def __init__(self):
        launch(1)  # made
        package.work()  # library
def values():
    for _ in range(300):
        yield launch(2)  # generator
def deep(n):
    return deep(n - 1) if n else launch(4)  # deep
for _ in range(100):
    Größe()
list(values())
deep(500)
thread = threading.Thread(target=lambda: launch(8))  # thread
thread.start(), thread.join()
"""


@pytest.mark.parametrize("minor", range(9, 15))
def test_each_launch_gets_the_users_line(trace, tmp_path, minor):
    add_package(tmp_path, "from fake_gpu import launch\nwork = lambda: launch(16)")

    tables = trace(find_python(minor), PLAIN, name="训练 1.py")
    expected = {"made": 100, "library": 1600, "generator": 600, "deep": 4, "thread": 8}
    assert times_by_marker(tables, PLAIN) == expected
    assert {row["file"] for row in tables["line_sum"]} == {"训练 1.py"}
    assert {row["file"] for row in tables["call_tree"] if row["line"]} == {
        "训练 1.py",
        "package.py",
        "threading.py",
    }
    assert minor < 11 or "Größe.__init__" in {row["function"] for row in tables["line_sum"]}
    assert "incomplete-trace" not in rules(tables)


STALLS = """import time, package
start()
def größe():
    time.sleep(0.03)  # sleeps
def spin(until):
    while time.perf_counter() < until: pass  # spins
for _ in range(3):
    launch(1)
    größe()
    spin(time.perf_counter() + 0.03)
    package.read()  # library
    launch(1), launch(60_000_000)
    time.sleep(0.04)  # hidden
    launch(1)
    time.sleep(0.03)  # half hidden
launch(1)
""".replace("def spin", "\n" * 300 + "def spin").replace(
    "    package.read", "\n" * 300 + "    package.read"
)


@pytest.mark.parametrize("minor", range(9, 15))
def test_idle_time_gets_the_line_that_the_host_was_at(trace, tmp_path, minor):
    add_package(tmp_path, "import time\ndef read(): time.sleep(0.03)")
    tables = trace(find_python(minor), STALLS)
    times = times_by_marker(tables, STALLS, "idle_sum", "idle_ns")
    assert all(times[marker] > 30e6 for marker in ("sleeps", "spins", "library")), times
    assert times.get("hidden", 0) < times["sleeps"] / 2
    assert "größe" in {row["function"] for row in tables["idle_sum"]}

    trace.gpulap("export", "run.gpulap", "-o", "run.sqlite")
    exported = trace.gpulap.tables("report", "run.sqlite", "-r", "idle_sum")
    assert exported["idle_sum"] == tables["idle_sum"]


LOADER = """import time
start()
def load():
    time.sleep(0.001)
    time.sleep(0.02)  # slow
for _ in range(6):
    load()
    launch(1000), launch(2000)
"""


def test_a_slow_loader_is_found_at_its_line(trace):
    found = trace(sys.executable, LOADER)
    assert [(row["rule"], row["subject"]) for row in found["findings"]] == [("gpu-idle", "load")]
    assert times_by_marker(found, LOADER, "findings", "saving_ns").keys() == {"slow"}


CHURN = """import threading, time
start()
def churn():
    launch(1)
    until = time.perf_counter() + 0.02
    while time.perf_counter() < until:
        exec(compile("def f(n): return n and f(n - 1)\\nf(40)", "made.py", "exec"), {})
        secrets = ["secret%d" % n for n in range(9)]
    launch(1)
for _ in range(15):
    thread = threading.Thread(target=churn)
    thread.start(), thread.join()
"""


@pytest.mark.parametrize("minor", [9, 14])
def test_sampling_bears_code_and_threads_that_come_and_go(trace, minor):
    rows = trace(find_python(minor), CHURN)["idle_sum"]
    assert rows and {row["file"] for row in rows} <= {"main.py", "made.py"}
    assert not any("secret" in row["function"] for row in rows)


GENERATED = f"""import dataclasses, functools
start()
@dataclasses.dataclass
class Made:
    __post_init__ = functools.partial(launch, 1)
Made()  # dataclass
exec(compile("launch(2)", "/cache/xy/c{"a2" * 25}b.py", "exec"))  # inductor
exec(compile("launch(4)", "<eval_with_key>.3", "exec"))  # fx
exec("def run(): launch(8)"), run()  # exec
"""


def test_generated_code_is_not_the_users(trace):
    tables = trace(sys.executable, GENERATED, name="torchinductor_demo.py")
    assert times_by_marker(tables, GENERATED) == {"dataclass": 1, "inductor": 2, "fx": 4, "exec": 8}


def test_a_program_on_the_command_line_is_the_users(trace):
    program = "from fake_gpu import *\ndef work(): launch(1)\nstart(), work()"
    tables = trace.gpulap.tables("trace", sys.executable, "-u", "-c", program)
    assert [(row["line"], row["function"]) for row in tables["line_sum"]] == [(2, "work")]


def test_inductors_kernels_are_operators_of_their_own(trace):
    tables = trace(sys.executable, "start(), cupti.fake_launch(b'triton_poi_fused_add_0', 1, 1)")
    assert [row["op"] for row in tables["op_sum"]] == ["triton_poi_fused_add_0"]


def test_an_unknown_python_runs_on_and_is_named(trace):
    tables = trace(find_python(8), "start(), launch(1)")
    assert not tables["line_sum"] and "3.9 to 3.14" in tables["findings"][0]["message"]


def test_stacks_can_be_left_out(trace):
    assert not trace(sys.executable, "start(), launch(1)", "--stacks", "none")["line_sum"]


def test_no_folder_is_saved(trace, tmp_path):
    script = "start()\nexec(compile('launch(1)', '/home/someone/other.py', 'exec'))"
    assert trace(sys.executable, script)["line_sum"][0]["file"] == "other.py"
    trace.gpulap("export", "run.gpulap", "-o", "run.folded")
    folded = (tmp_path / "run.folded").read_text()
    assert "main.py" in folded and "/" not in folded


GRAPH = """start()
cupti.fake_make_node(1, 0)  # first
cupti.fake_make_node(2, 0)  # second
cupti.fake_make_node(11, 1), cupti.fake_make_node(12, 2)
for node in 11, 12, 12, 99:
    cupti.fake_launch_node(b"tick", node)  # replay
"""


def test_a_graphs_work_counts_for_the_line_that_captured_it(trace):
    assert times_by_marker(trace(sys.executable, GRAPH), GRAPH) == {
        "first": 1,
        "second": 2,
        "replay": 1,
    }


REPLAYS = """start()
cupti.fake_make_node(1, 0)  # first
cupti.fake_make_node(2, 0), cupti.fake_make_node(3, 0)  # later
cupti.fake_instantiate_graph(7), cupti.fake_instantiate_graph(8)
for _ in range(100):
    cupti.fake_launch_graph(7, 3), cupti.fake_launch_graph(8, 1)  # replay
cupti.fake_change_graph(7)
for _ in range(10):
    cupti.fake_launch_graph(7, 2)  # replay
"""


@pytest.mark.parametrize("api", ["usual", "none"])
def test_sampled_graphs_keep_their_counts_and_lines_and_mark_their_estimates(trace, api):
    tables = trace(sys.executable, REPLAYS, "--graphs", "sampled", "--api", api)
    if api == "usual":
        assert times_by_marker(tables, REPLAYS) == {"first": 210_000, "later": 520_000}

    trace.gpulap("export", "run.gpulap", "-o", "run.sqlite")
    for name in "run.gpulap", "run.sqlite":
        result = trace.gpulap.result("report", name)
        assert counts(result["tables"]) == {"first": 210, "later": 210}
        assert 200 < result["context"]["estimated_launches"] <= 97 * 3 + 97 + 8 * 2
        assert "are estimates" in summary(result["tables"])
    assert "are estimates" in trace.gpulap("report", "run.gpulap", "-r", "op_sum").stderr

    trace.gpulap("export", "run.gpulap", "-o", "run.json")
    marked = (trace.gpulap.folder / "run.json").read_text().count('"estimated"')
    assert marked == result["context"]["estimated_launches"]


def test_whole_graphs_count_for_the_line_that_launched_them(trace):
    tables = trace(sys.executable, REPLAYS, "--graphs", "whole")
    assert times_by_marker(tables, REPLAYS) == {"replay": 620_000 + 100_000 + 31_000}
    tables = trace.gpulap.tables("report", "run.gpulap")
    assert counts(tables) == {"[CUDA graph 7]": 110, "[CUDA graph 8]": 100}
    assert "without their nodes" in summary(tables)
    assert "[CUDA graph 7]" in trace.gpulap("report", "run.gpulap", "-k", "[CUDA graph 7]").stdout


@pytest.mark.parametrize("graphs", ["sampled", "whole"])
def test_graphs_are_recorded_only_inside_the_window(trace, graphs):
    script = REPLAYS.replace("cupti.fake_change_graph(7)", "cupti.fake_profiler(1)")
    script += "cupti.fake_profiler(0), cupti.fake_launch_graph(7, 2)"
    trace(sys.executable, script, "--graphs", graphs, "-c", "cudaProfilerApi")
    expected = {"[CUDA graph 7]": 10} if graphs == "whole" else {"first": 10, "later": 10}
    assert counts(trace.gpulap.tables("report", "run.gpulap")) == expected


@pytest.mark.parametrize("graphs", ["sampled", "whole"])
def test_a_launch_whose_record_is_lost_still_counts(trace, graphs):
    lost = "cupti.fake_launch_graph(7, 0), cupti.fake_change_graph(7)"
    trace(sys.executable, REPLAYS.replace("cupti.fake_change_graph(7)", lost), "--graphs", graphs)
    result = trace.gpulap.result("report", "run.gpulap")
    assert "incomplete-trace" not in rules(result["tables"])
    if graphs == "whole":
        assert counts(result["tables"]) == {"[CUDA graph 7]": 111, "[CUDA graph 8]": 100}
        assert result["context"]["estimated_ns"] == 6200
    else:
        assert counts(result["tables"]) == {"first": 211, "later": 212}


def test_a_graph_with_conditions_is_not_sampled(trace):
    script = REPLAYS.replace("start()", "start(), cupti.fake_make_condition()")
    trace(sys.executable, script, "--graphs", "sampled")
    assert "estimated_launches" not in trace.gpulap.result("report", "run.gpulap")["context"]


# The operators of this library launch as a kernel's would, and so does each one's backward.
TORCH = """import os, threading, time
START
import torch
time.sleep(0.1), start(), launch(1)  # first
library = torch.library.Library("fake", "DEF")
library.define("work(Tensor x, int ns) -> Tensor")
library.impl("work", package_work, "CPU")

def forward(w):
    with torch.profiler.record_function("my range"):
        x = Both.apply(w.tanh(), 10, 100)  # one
    y = w.sin()  # hook
    y.grad_fn.register_hook(package_hook)
    return (Both.apply(x * y, 1000, 10000)).sum()  # two

w = torch.ones(4, requires_grad=True)
for _ in range(3):
    losses = [forward(w)]
    other = threading.Thread(target=lambda: losses.append(Both.apply(w, 0, 7).sum()))  # other
    other.start(), other.join()
    backward = threading.Thread(target=torch.autograd.backward, args=[losses])
    backward.start(), backward.join()
if not os.fork():
    with torch.profiler.record_function("child"):
        w.tanh(), os._exit(0)
os.wait()
"""
PACKAGE = """import torch
from fake_gpu import launch
def package_work(x, ns):
    ns and launch(ns)
    return x.clone()
def package_hook(*_):
    launch(100000)
class Both(torch.autograd.Function):
    @staticmethod
    def forward(context, x, forward_ns, backward_ns):
        context.ns = backward_ns
        return torch.ops.fake.work(x, forward_ns)
    @staticmethod
    def backward(context, gradient):
        launch(context.ns)
        return gradient, None, None
"""


@pytest.mark.parametrize("start", ["pass", "start()"], ids=["torch-first", "cuda-first"])
@pytest.mark.parametrize("python", WITH_TORCH, ids=lambda path: path.parts[-3])
def test_backward_work_counts_for_the_forward_line(trace, tmp_path, python, start):
    add_package(tmp_path, PACKAGE)
    script = TORCH.replace("START", f"{start}; from package import *")

    tables = trace(python, script)
    expected = {"first": 1, "one": 330, "two": 33000, "hook": 300000, "other": 21}
    assert times_by_marker(tables, script) == expected
    operators = {row["op"]: row["gpu_ns"] for row in tables["op_sum"] if row["op"]}
    assert operators == {"fake::work": 3030, "BothBackward": 30321, "SinBackward0": 300000}
    assert counts(tables, "nvtx_sum") == {":my range": 3}
    assert "incomplete-trace" not in rules(tables)
