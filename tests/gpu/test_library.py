import json
import subprocess

import pytest
from harness import PROGRAMS

CHECKS = "many_kernels slow_host synchronising full_queue restoring failing too_long regions"


def run(folder, program, argument):
    done = subprocess.run(
        [PROGRAMS / program, argument], cwd=folder, capture_output=True, text=True, timeout=30
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "saved.json").read_text())


@pytest.mark.parametrize("name", [*CHECKS.split(), "capturing", "threads"])
def test_check_holds_and_is_saved(tmp_path, name):
    assert run(tmp_path, "library_checks", name)["tables"]["timings"]


def test_example_saves_a_benchmark_and_a_region(tmp_path):
    saved = run(tmp_path, "time_kernel", "saved.json")
    bench, region = saved["tables"]["timings"]
    assert saved["context"]["gpu"]
    assert (bench["kernel"], bench["variant"], bench["rank"]) == ("saxpy", "cold", 1)
    assert 0 < bench["ci_low_ns"] < bench["median_ns"] < bench["ci_high_ns"]
    assert (region["kernel"], region["samples"]) == ("step", 100)
