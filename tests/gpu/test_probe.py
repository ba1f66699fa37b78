import contextlib
import json
import math
import signal
import subprocess
import time

import pytest
from harness import PROGRAMS

PROBES = {"queue", "api", "launch", "banks", "memory", "copy"}


def values(tables):
    return {row["case"]: row["value"] for row in tables["probes"]}


@contextlib.contextmanager
def occupied(how):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAMS / "occupy", how], **pipes) as other:
        assert other.stdout.readline() == b"ready\n"
        yield


def test_figures_obey_the_hardware(plain):
    tables = plain.tables("probe")
    found = values(tables)
    assert {row["probe"] for row in tables["probes"]} == PROBES
    assert None not in found.values()
    assert all(0 < row["of_peak"] < 1.02 for row in tables["probes"] if "DRAM r" in row["case"])
    assert found["kernel+event"] == pytest.approx(found["kernel"] / 2, rel=0.02)
    assert found["launch, queue full"] > 2 * found["launch, queue not full"]
    assert found["L1 latency"] < found["L2 latency"] < found["DRAM latency"]
    assert found["L1 bandwidth"] > found["L2 bandwidth"] > found["DRAM read"]
    for stride in range(1, 34):
        ways = found[f"4-byte loads, stride {stride}"] / found["4-byte loads, stride 32"] * 32
        assert ways == pytest.approx(math.gcd(stride, 32), rel=0.1)


def test_ctrl_c_shows_the_figures_so_far(plain):
    with plain.start("probe", "--format", "json") as process:
        time.sleep(1.2)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=5)
    assert process.returncode == 130 and "stopped early" in err
    assert "queue" in {row["probe"] for row in json.loads(out)["tables"]["probes"]} != PROBES


def test_it_ends_on_a_busy_card(plain):
    with occupied("busy"):
        tables = plain.tables("probe", timeout=28)
    assert {row["probe"] for row in tables["probes"]} == PROBES
    assert "in use" in tables["summary"][-1]["message"]


def test_little_memory_costs_only_the_figures_that_need_more(plain):
    with occupied("800"):
        found = values(plain.tables("probe", "memory", "copy"))
    assert found["L1 latency"] and found["on device, 1 MiB"] and found["DRAM read"] is None
