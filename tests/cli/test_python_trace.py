"""gpulap.trace() records blocks of a running Python, here under the fake driver."""

import os
import subprocess
import sys
import time

import pytest
from harness import BUILDS, ROOT, WITH_TORCH, counts, fake_driver, lacking

PREAMBLE = """import os, sys, threading, time, gpulap
from fake_gpu import *
def lines(trace, table="line_sum", key="gpu_ns"):
    source = ["", *open(__file__)]
    return {source[row["line"]].split("# ")[-1].strip(): row[key] for row in trace.rows(table)}
def refusal(function):
    try:
        function()
    except gpulap.Error as error:
        return str(error)
"""


@pytest.fixture
def run(plain, tmp_path):
    (tmp_path / "temporary").mkdir()
    plain.env |= {
        **fake_driver(BUILDS[0]),
        "GPULAP_PREFIX": str(BUILDS[0]),
        "PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/fake",
        "TMPDIR": str(tmp_path / "temporary"),
    }

    def run_script(script, *launcher, python=sys.executable, code=0):
        (tmp_path / "main.py").write_text(PREAMBLE + script)
        command = [*launcher, python, "main.py"]
        done = subprocess.run(command, cwd=tmp_path, env=plain.env, capture_output=True, timeout=60)
        assert done.returncode == code, done.stderr.decode()

    return run_script


BLOCKS = """start()
environment = dict(os.environ)
def work(ns):
    launch(ns)  # shared
traces = []
for number in range(1, 4):
    launch(1000)
    with gpulap.trace() as t:
        if number == 2:
            thread = threading.Thread(target=lambda: launch(7))  # thread
            thread.start(), thread.join()
        work(number)
        time.sleep(0.03)  # sleeps
        work(number)
    traces.append(t)
assert [lines(t) for t in traces] == [{"shared": 2}, {"shared": 4, "thread": 7}, {"shared": 6}]
assert all(lines(t, "idle_sum", "idle_ns")["sleeps"] > 10e6 for t in traces)
assert not any(row["rule"] == "incomplete-trace" for t in traces for row in t.rows("findings"))
assert "GPU time by line" in str(t) and t._repr_html_().startswith("<iframe")
assert os.environ == environment
"""


def test_each_block_has_its_own_work_and_leaves_nothing_behind(run, tmp_path):
    run(BLOCKS)
    assert not os.listdir(tmp_path / "temporary")


GRAPHS = """start(), cupti.fake_instantiate_graph(1)
with gpulap.trace(graphs="whole") as t:
    cupti.fake_instantiate_graph(2)
    for graph in 1, 2, 1, 2:
        cupti.fake_launch_graph(graph, 1)
cupti.fake_launch_graph(1, 1)
runs = {row["Name"]: row["Instances"] for row in t.rows("cuda_gpu_kern_sum")}
assert runs == {"first": 2, "[CUDA graph 2]": 2}, runs
"""


def test_a_graph_from_before_the_block_is_recorded_by_node(run):
    run(GRAPHS)


FILES = """start()
try:
    with gpulap.trace("100%p.gpulap") as t:
        launch(5)
        assert "has ended" in refusal(t.rows)
        assert "traced already" in refusal(gpulap.trace("inner.gpulap").__enter__)
        launch(5)
        raise KeyError
except KeyError:
    pass
assert "one block" in refusal(t.__enter__)
assert "exists" in refusal(gpulap.trace("100%p.gpulap").__enter__)
assert "nodes" in refusal(gpulap.trace(graphs="some").__enter__)
for name in "copy.gpulap", "page.html":
    t.save(name)
    assert "exists" in refusal(lambda: t.save(name))
    t.save(name, replace=True)

os.environ["FAKE_SUBSCRIBED"] = "1"
assert "another profiler" in refusal(gpulap.trace("refused.gpulap").__enter__)
del os.environ["FAKE_SUBSCRIBED"]
with gpulap.trace("100%p.gpulap", replace=True, stacks="none"):
    if not os.fork():
        os._exit(0)
    os.wait(), launch(1)
"""


def test_files_and_mistakes(run, plain, tmp_path):
    run(FILES)
    files = {"100%p.gpulap", "copy.gpulap", "page.html", "main.py", "temporary"}
    assert set(os.listdir(tmp_path)) == files
    assert counts(plain.tables("report", "copy.gpulap")) == {"tick": 2}
    assert counts(plain.tables("report", "100%p.gpulap")) == {"tick": 1}


def test_a_block_is_saved_though_its_process_is_killed(run, plain, tmp_path):
    script = "with gpulap.trace('a.gpulap'): launch(1), time.sleep(0.6), os.kill(os.getpid(), 9)"
    run(script, code=-9)
    deadline = time.monotonic() + 10
    while (tmp_path / "a.gpulap.spool").exists() and time.monotonic() < deadline:
        time.sleep(0.01)

    tables = plain.tables("report", "a.gpulap")
    assert counts(tables) == {"tick": 1} and "without a proper end" in lacking(tables)


def test_under_the_command_a_block_is_refused(run, plain):
    script = "assert 'traced already' in refusal(gpulap.trace().__enter__)\nstart(), launch(1)"
    run(script, plain.path, "trace", "-o", "outer.gpulap")
    assert counts(plain.tables("report", "outer.gpulap")) == {"tick": 1}


TORCH = """import torch
class Work(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.clone())
    backward = staticmethod(lambda context, gradient: (launch(3), gradient)[1])
w = torch.ones(4, requires_grad=True)
start()
for _ in range(3):
    Work.apply(w).sum().backward()
    with gpulap.trace() as t, torch.profiler.record_function("recorded"):
        torch.cuda.nvtx.range_push("pushed")
        Work.apply(w.tanh()).sum().backward()  # forward
        torch.cuda.nvtx.range_pop()
    assert lines(t) == {"forward": 3}, lines(t)
    assert [row["op"] for row in t.rows("op_sum")] == ["WorkBackward"]
    assert {row["Range"] for row in t.rows("nvtx_sum")} == {":recorded", ":pushed"}
"""


@pytest.mark.parametrize("python", WITH_TORCH[:1], ids=lambda path: path.parts[-3])
def test_operators_and_ranges_in_each_block(run, python):
    run(TORCH, python=python)
