"""GPU memory, under the fake driver. A small library plays PyTorch's caching allocator, and reports
to a real libc10.so."""

import json
import subprocess
import sys

import pytest
from harness import BUILDS, DATA, ROOT, WITH_TORCH, Gpulap, counts, fake_driver, rules, summary
from torch_traces import memory, memory_step, write_trace

EARLIER, NO_LINE = "[allocated before recording]", "[no line]"
PREAMBLE = "from fake_gpu import *; from fake_memory import *\n"


def build_library(output, source, *words):
    source = ROOT / "tests" / "fake" / source
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, *words, "-o", output], check=True)


def build_pool(folder, python=None):
    """Returns the Python whose PyTorch it reports to."""
    if not WITH_TORCH:
        pytest.skip("needs a build of PyTorch")
    python = python or WITH_TORCH[0]
    (c10,) = {path.resolve() for path in python.parents[1].glob("lib/*/*/torch/lib/libc10.so")}
    build_library(folder / "libc10_cuda.so", "allocator.c", c10, f"-Wl,-rpath,{c10.parent}")
    return python


def exported(gpulap, *words):
    """The report of a trace's SQLite export."""
    gpulap("export", *words, "-f", "-o", "run.sqlite")
    return gpulap.result("report", "run.sqlite")


@pytest.fixture
def trace(gpulap, tmp_path, cache):
    """Python cannot load the recorder of the build with sanitizers, so that build only reads.
    Each trace must also survive its SQLite export."""
    recorder = Gpulap(BUILDS[0], tmp_path, cache)
    recorder.env |= fake_driver(recorder.build)
    recorder.env["PYTHONPATH"] = f"{ROOT}/tests/fake"

    def run(script, *words, python=sys.executable, code=0):
        (tmp_path / "main.py").write_text(PREAMBLE + script)
        recorder("trace", "-f", "-o", "run.gpulap", *words, python, "main.py", code=code)
        result = gpulap.result("report", "run.gpulap")
        assert exported(gpulap, "run.gpulap") == result
        return result

    return run


def by_marker(result, script, key="bytes_at_peak"):
    """A column of memory_sum without its zeros, by the comment that ends each row's line."""
    lines = ["", "", *script.splitlines()]
    return {
        lines[row["line"]].partition("# ")[2] if row["line"] else row["function"]: row[key]
        for row in result["tables"]["memory_sum"]
        if row[key]
    }


def peaks(result):
    return result["context"]["peak_bytes"], result["context"]["peak_reserved_bytes"]


DRIVER = """start(), launch(1)
early = driver.allocate(1000)  # early
driver.free(early), driver.free(0), driver.free(early)
kept = driver.allocate(100)  # kept
for _ in range(3):
    pooled = driver.allocate_async(2000)  # pool
    pitched = driver.allocate_pitched(500, 2)  # pitched
    driver.free_async(pooled), driver.free(pitched)
driver.allocate(7)  # late
launch(1)
"""


def test_the_drivers_allocations_count_for_their_lines(trace):
    result = trace(DRIVER)
    assert peaks(result) == (3124, 3124) and "peak_tensor_bytes" not in result["context"]
    assert by_marker(result, DRIVER) == {"kept": 100, "pool": 2000, "pitched": 1024}
    assert by_marker(result, DRIVER, "never_freed_bytes") == {"kept": 100, "late": 7}
    allocations = {"early": 1, "kept": 1, "pool": 3, "pitched": 3, "late": 1}
    assert by_marker(result, DRIVER, "allocations") == allocations
    assert "Peak memory: 3.12 kB" in summary(result["tables"])
    assert counts(result["tables"], "cuda_api_sum")["cuMemAlloc_v2"] == 3
    assert not rules(result["tables"])


def test_they_are_recorded_without_the_calls(trace):
    result = trace(DRIVER, "--api", "none")
    assert by_marker(result, DRIVER) == {NO_LINE: 3124} and not result["tables"]["cuda_api_sum"]


MAPPED = """start(), launch(1)
address = driver.reserve(10000)
handle = driver.create(1000)  # mapped twice
driver.map(address, 1000, handle), driver.map(address + 1000, 1000, handle)
driver.retain(handle), driver.release(handle), driver.release(handle)
driver.unmap(address, 1000)
driver.map(address + 5000, 4000, 999)  # another process's
driver.free(driver.allocate(300))  # while it is mapped
driver.unmap(address, 10000)
driver.free(driver.allocate(1200))  # after it
"""


def test_created_memory_lasts_until_it_is_released_and_unmapped(trace):
    result = trace(MAPPED)
    assert by_marker(result, MAPPED) == {"mapped twice": 1000, "while it is mapped": 300}
    assert peaks(result) == (1300, 1300) and not by_marker(result, MAPPED, "never_freed_bytes")


RESET = """start(), launch(1)
driver.allocate(1000)  # lost
driver.allocate_async(50)  # pool
driver.end_context()
driver.free(driver.allocate(1100))  # second
"""


def test_a_contexts_end_takes_its_memory(trace):
    result = trace(RESET)
    assert by_marker(result, RESET) == {"pool": 50, "second": 1100}
    assert by_marker(result, RESET, "never_freed_bytes") == {"lost": 1000, "pool": 50}


APART = """import subprocess, sys
start(), launch(1)
first = driver.allocate(1000 * len(sys.argv))
driver.set_device(1)
driver.allocate(300), driver.free(first), driver.allocate(20)
if len(sys.argv) == 1:
    subprocess.run([sys.executable, "main.py", "child"], check=True)
"""


def test_processes_and_gpus_are_kept_apart(trace, gpulap):
    result = trace(APART)
    held = {}
    for row in result["tables"]["memory_sum"]:
        place = row["pid"], row["device"]
        held[place] = held.get(place, 0) + row["bytes_at_peak"]
    assert sorted(held.values()) == [320, 320, 1000, 2000] and peaks(result) == (2000, 2000)

    (parent,) = (pid for (pid, _), size in held.items() if size == 1000)
    assert peaks(gpulap.result("report", "run.gpulap", "--process", parent)) == (1000, 1000)
    assert peaks(gpulap.result("report", "run.gpulap", "--device", 1)) == (320, 320)


TENSORS = """LOAD
launch(1)
segment = driver.allocate(10000)  # segment
pool.hand_out(segment, 1000, 0)  # weights
driver.allocate(64)  # library
for _ in range(5000):
    pool.hand_out(segment + 1000, 2000, 0)  # activations
    pool.hand_out(segment + 3000, 500, 0)  # loss
    pool.hand_out(segment + 1000, -2000, 0), pool.hand_out(segment + 3000, -500, 0)
address = driver.reserve(40000)
for page in range(2):
    driver.map(address + 20000 * page, 20000, driver.create(20000))  # pages
pool.hand_out(address + 19999, 2, 0)  # across
launch(1)
"""


@pytest.mark.parametrize("load", ["pool = load_pool(); start()", "start(); pool = load_pool()"])
def test_tensors_are_in_use_and_their_segments_reserved(trace, tmp_path, load):
    script = TENSORS.replace("LOAD", load)
    result = trace(script, python=build_pool(tmp_path))
    assert peaks(result) == (3564, 50064) and result["context"]["peak_tensor_bytes"] == 3500
    held = {"weights": 1000, "library": 64, "activations": 2000, "loss": 500}
    assert by_marker(result, script) == held
    kept = {"weights": 1000, "library": 64, "across": 2}
    assert by_marker(result, script, "never_freed_bytes") == kept
    assert by_marker(result, script, "allocations")["loss"] == 5000


@pytest.mark.parametrize("option", ["--stacks", "--api"])
def test_cheap_traces_see_only_segments(trace, tmp_path, option):
    script = TENSORS.replace("LOAD", "pool = load_pool(); start()")
    result = trace(script, option, "none", python=build_pool(tmp_path))
    assert by_marker(result, script) == {NO_LINE: 50064}


WINDOW = """import time, torch
pool = load_pool()
start()
driver.free(driver.allocate(90000))
old = driver.allocate(50000)
pool.hand_out(old, 40000, 0), pool.hand_out(old, -40000, 0)
segment = driver.allocate(10000)
pool.hand_out(segment, 1000, 0), pool.hand_out(segment + 1000, 300, 0)
driver.allocate(64)  # library
for size in SIZES:
    with torch.profiler.record_function("step"):
        launch(1)
        if size:
            pool.hand_out(segment + 2000, size, 0)  # inside
    size and pool.hand_out(segment + 2000, -size, 0)
    time.sleep(0.001), driver.free(driver.allocate(70000))
"""


@pytest.mark.parametrize("sizes", [[0], [2000], [2000, 3000, 100]], ids=str)
def test_a_window_has_its_own_peak(trace, tmp_path, sizes):
    script = WINDOW.replace("SIZES", str(sizes))
    result = trace(script, "-c", "nvtx", "-p", "step", python=build_pool(tmp_path))
    assert peaks(result) == (1364 + max(sizes), 60064)
    inside = {"inside": max(sizes)} if max(sizes) else {}
    assert by_marker(result, script) == {EARLIER: 1300, "library": 64, **inside}
    assert {row["never_freed_bytes"] for row in result["tables"]["memory_sum"]} == {None}
    assert set(counts(result["tables"], "cuda_api_sum")) == {"cudaLaunchKernel"}


OUT_OF_MEMORY = """import os
pool = load_pool()
start(), launch(1)
segment = driver.allocate(10000)
pool.hand_out(segment, 6000, 0)  # weights
pool.hand_out(segment + 7000, 1000, 0)  # batch
driver.set_limit(0)
for _ in range(2):
    driver.allocate_async(20000)
pool.refuse(SIZE)  # refused
pool.hand_out(segment, -6000, 0)
os.abort()
"""


@pytest.mark.parametrize("size, fix", [(2500, "expandable_segments"), (5000, "Ask for less")])
def test_running_out_says_what_held_the_memory(trace, tmp_path, size, fix):
    script = OUT_OF_MEMORY.replace("SIZE", str(size))
    result = trace(script, python=build_pool(tmp_path), code=None)
    (finding,) = result["tables"]["findings"]
    assert (finding["rule"], finding["file"], finding["line"]) == ("out-of-memory", "main.py", 11)
    assert "7.00 kB in use: main.py:6 6.00 kB, main.py:7 1.00 kB. " in finding["message"]
    assert fix in finding["message"]


@pytest.mark.parametrize("limit, expected", [(100, set()), (0, {"out-of-memory"})])
def test_a_retry_that_succeeds_is_no_failure(trace, limit, expected):
    script = f"""start(), launch(1)
for limit in 0, {limit}:
    driver.set_limit(limit), driver.allocate_async(100)
"""
    assert rules(trace(script)["tables"]) == expected


PROFILED = """import torch
pool = load_pool()
start(), launch(1)
with torch.profiler.profile(profile_memory=True) as profiler:
    torch.ones(1)
    pool.grow(9000, 0), pool.hand_out(4096, 700, 0), pool.hand_out(8192, 30, 0)
    pool.hand_out(4096, -700, 0), pool.refuse(50000)
profiler.export_chrome_trace("profile.json")
"""


@pytest.mark.parametrize("python", WITH_TORCH, ids=lambda path: path.parts[-3])
def test_torch_profiler_still_gets_the_reports(trace, gpulap, tmp_path, python):
    recorded = trace(PROFILED, python=build_pool(tmp_path, python))
    assert recorded["context"]["peak_bytes"] == 730 and "out-of-memory" in rules(recorded["tables"])

    if "traceEvents" in (tmp_path / "profile.json").read_text():  # some builds lack Kineto
        imported = gpulap.result("report", "profile.json")
        assert peaks(imported) == (730, 9000) and "out-of-memory" in rules(imported["tables"])


def test_threads_lose_nothing(faked, tmp_path):
    build_library(tmp_path / "libc10.so", "c10.c")
    build_library(tmp_path / "libc10_cuda.so", "allocator.c", tmp_path / "libc10.so")
    program = faked.program.with_name("fake_memory_program")
    rows = faked.tables("trace", "-o", "run.gpulap", program, "./libc10_cuda.so")["memory_sum"]
    for device in 0, 1:
        keys = "bytes_at_peak", "allocations", "never_freed_bytes"
        sums = [sum(row[key] for row in rows if row["device"] == device) for key in keys]
        assert sums == [4096 + 512, 3 * 30000 + 1, 8]


def test_a_tensor_takes_little_room(trace, tmp_path):
    script = """import random
pool = load_pool()
start()
segment = driver.allocate(1 << 32)
sizes = [512 * random.randrange(1, 4096) for _ in range(500)]
for _ in range(STEPS):
    for i, size in enumerate(sizes):
        pool.hand_out(segment + (i << 21), size, 0)
    for i, size in enumerate(sizes):
        pool.hand_out(segment + (i << 21), -size, 0)
"""
    result = trace(script.replace("STEPS", "200"), python=build_pool(tmp_path))
    assert result["tables"]["memory_sum"][0]["allocations"] == 100000
    assert (tmp_path / "run.gpulap").stat().st_size < 1.5 * 100000


def held_by_function(result):
    return {row["function"]: row["bytes_at_peak"] for row in result["tables"]["memory_sum"]}


def test_torch_profilers_events_feed_the_same_table(gpulap, tmp_path):
    result = gpulap.result("report", write_trace(tmp_path / "step.json", memory_step()))
    assert peaks(result) == (1700, 4000)
    assert held_by_function(result) == {EARLIER: 1000, "loss": 500, "forward": 200}


def test_a_stretch_of_time_starts_with_what_was_held(gpulap, tmp_path):
    path = write_trace(tmp_path / "step.json", memory_step())
    assert peaks(gpulap.result("report", path, "--to", "10us")) == (1200, 2000)
    result = gpulap.result("report", path, "--from", "32us", "--to", "35us")
    assert held_by_function(result) == {EARLIER: 400, "loss": 500, "forward": 200}


@pytest.mark.parametrize(
    "part", ["--to 10us", "--from 12us", "--from 32us --to 35us", "--device 0"], ids=str
)
def test_an_export_of_a_part_keeps_what_was_held(gpulap, tmp_path, part):
    words = write_trace(tmp_path / "step.json", memory_step()), *part.split()
    wanted = gpulap.result("report", *words)
    assert wanted["tables"]["memory_sum"] and exported(gpulap, *words) == wanted


def test_the_pools_total_outweighs_events_that_are_missing(gpulap, tmp_path):
    events = [*memory_step(), memory(55, 4096, 50, 100, 4000), memory(56, 9, 2000, 2100, 4000)]
    result = gpulap.result("report", write_trace(tmp_path / "step.json", events))
    assert held_by_function(result) == {EARLIER: 50, NO_LINE: 2050, "forward": 0, "loss": 0}


def test_a_trace_without_records_says_nothing_of_memory(gpulap):
    result = gpulap.result("report", DATA / "allocate.gpulap")
    assert "peak" not in json.dumps(result).lower() and "memory_sum" not in result["tables"]
