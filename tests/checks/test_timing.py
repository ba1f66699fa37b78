"""What the commands and the Python package make of the timing engine's results."""

import json
import subprocess
import sys

import pytest
from harness import BUILDS, ROOT, TWICE, summary


@pytest.mark.parametrize("command", ["bench", "tune"])
def test_a_loop_is_timed_when_asked_for(device, command):
    tables = device.tables(
        command, *TWICE, "--block", 32, "--sustain", "200ms" if not device.simulated else "20ms"
    )
    looped = [row for row in tables["timings"] if row["sustained_ns"]]
    assert tables["timings"][0] in looped and len(looped) <= 2
    assert all(row["sustained_ns"] == pytest.approx(row["median_ns"], abs=1500) for row in looped)
    assert "In a loop, twice" in summary(tables)


def test_a_short_kernel_gets_no_loop_unasked(simulated):
    (row,) = simulated.tables("bench", *TWICE)["timings"]
    assert (row["sustained_ns"], row["watts"], row["drift_ns"]) == (None, None, 0)


@pytest.mark.parametrize(
    ("drift_ns", "clock_khz", "verdict"),
    [
        (None, None, "slower"),
        (0, 1_810_000, "slower"),
        (8000, None, "unsure"),
        (0, 1_980_000, "unsure"),
    ],
)
def test_compare_allows_for_a_results_own_drift(gpulap, drift_ns, clock_khz, verdict):
    runs = ("base", 100_000, drift_ns, clock_khz), ("new", 106_000, 0, 1_800_000)
    for name, median_ns, drift, clock in runs:
        row = {"kernel": "k", "median_ns": median_ns, "drift_ns": drift, "clock_khz": clock}
        row |= {"ci_low_ns": median_ns - 100, "ci_high_ns": median_ns + 100}
        saved = {"format_version": 1, "tables": {"timings": [row]}}
        (gpulap.folder / f"{name}.json").write_text(json.dumps(saved))
    (change,) = gpulap.tables("compare", "base.json", "new.json")["changes"]
    assert change["verdict"] == verdict


SCRIPT = """
import ctypes, gpulap, warnings
driver, module, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
driver.cuModuleLoadData(ctypes.byref(module), b"fatbin")
driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"gpulap_empty")
calls = []

def launch():
    calls.append(driver.cuLaunchKernel(kernel, 5000, 1, 1, 1, 1, 1, 0, None, None, None))

assert abs(gpulap.do_bench(launch, calls=17) - 0.006) < 1e-5 and len(calls) == 17
timing = gpulap.bench(launch, sustain_s=0.02)
assert abs(timing.sustained_ns - 6000) < 10 and timing.host_ns > 0 and not timing.watts
assert [uses for _, uses in gpulap._timing._Borrower._lasting.values()] == [2]

with warnings.catch_warnings(record=True) as warned:
    gpulap.do_bench(lambda: [launch(), driver.cuStreamSynchronize(None)])
assert "host's time is included" in str(warned[0].message)
"""


def test_python_fixes_the_calls_and_warns_of_what_bench_would_flag(tmp_path):
    env = {"PYTHONPATH": ROOT / "python", "GPULAP_PREFIX": BUILDS[0]}
    env["LD_LIBRARY_PATH"] = BUILDS[0] / "sim"
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, check=True)
