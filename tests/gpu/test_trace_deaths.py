"""Each way to die, after 1000 launches have finished."""

import os
import signal
import time

import pytest
from harness import FRAMEWORKS, PROGRAMS, counts, rules

DIE = [PROGRAMS / "known_counts", "die"]


def start(gpulap, *command):
    """gpulap's process, and the program's pid once it is ready."""
    process = gpulap.start("trace", "-o", "run.gpulap", "--log-file", "log", *command)
    return process, int(process.stdout.readline())


@pytest.mark.parametrize(
    "way, code, ticks",
    [("_exit", 5, 1000), ("crash", 139, 1000), ("abort", 134, 1000), ("exec", 0, 11000)],
)
def test_sudden_ends_lose_nothing(plain, way, code, ticks):
    tables = plain.tables("trace", *DIE, way, code=code)
    assert counts(tables) == {"tick": ticks}
    assert "incomplete-trace" not in rules(tables)


def test_device_fault(plain):
    tables = plain.tables("trace", *DIE, "fault", code=1)
    assert counts(tables) == {"tick": 1000}
    assert {"failed-call", "incomplete-trace"} <= rules(tables)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_during_an_endless_kernel(plain, number):
    process, _ = start(plain, *DIE, "endless")
    process.send_signal(number)
    assert process.wait(6) == 128 + number
    tables = plain.tables("report", "run.gpulap")
    assert counts(tables) == {"tick": 1000}
    assert any("1 record is left out" in row["message"] for row in tables["findings"])


def test_ctrl_c_while_a_launch_waits_for_a_full_queue(plain):
    process, _ = start(plain, *DIE, "blocked")
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(7) == 130
    tables = plain.tables("report", "run.gpulap")
    assert counts(tables) == {"tick": 1000} and "incomplete-trace" in rules(tables)


def test_a_window_opens_and_closes_amid_launches(plain):
    process, _ = start(plain, "--delay", "3", "--duration", "0.3", *DIE, "storming")
    time.sleep(4)
    process.terminate()
    process.communicate()
    result = plain.result("report", "run.gpulap")
    launches = counts(result["tables"], "cuda_api_sum")["cudaLaunchKernel"]
    assert abs(counts(result["tables"])["tick"] - launches) < launches / 10
    assert result["context"]["wall_ns"] < 600_000_000


@pytest.mark.parametrize("attempt", range(4))
def test_signal_amid_launches(plain, attempt):
    process, _ = start(plain, *DIE, "storming")
    for _ in range(10 + attempt):
        process.stdout.readline()
    process.terminate()
    finished = 1000 * (11 + attempt)
    process.communicate()
    assert process.returncode == 143
    assert counts(plain.tables("report", "run.gpulap"))["tick"] >= finished


def test_python_after_ctrl_c(plain):
    pytest.importorskip("torch")
    process, _ = start(plain, *FRAMEWORKS, "interrupted")
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    tables = plain.tables("report", "run.gpulap")
    assert sum(counts(tables).values()) == 100 and "incomplete-trace" not in rules(tables)


@pytest.mark.parametrize("gpulap_too", [False, True])
def test_sigkill_after_an_idle_second(plain, gpulap_too):
    process, pid = start(plain, *DIE, "asleep")
    time.sleep(1)
    if gpulap_too:
        process.kill()
    os.kill(pid, signal.SIGKILL)
    assert process.wait() == (-9 if gpulap_too else 137)
    tables = plain.tables("report", "run.gpulap")
    assert counts(tables) == {"tick": 1000} and "incomplete-trace" in rules(tables)


def test_sigkill_of_a_busy_program_loses_under_a_second(plain):
    process, pid = start(plain, *DIE, "busy")
    time.sleep(2)
    os.kill(pid, signal.SIGKILL)
    finished = len(process.stdout.readlines())
    process.wait()
    lost_s = (finished - counts(plain.tables("report", "run.gpulap"))["spin"]) * 0.002
    print(f"lost {lost_s:.3f} s")
    assert lost_s < 1
