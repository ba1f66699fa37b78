"""The export command, and what can be told of its outputs without a browser."""

import json
import resource
import shutil
import signal
import subprocess
import time

import pytest
from databases import KERNELS, SHOWN_NAMES, write_database, write_odd_names
from harness import DATA, PROGRAMS

ENDINGS = ["html", "json", "pftrace", "sqlite"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run.gpulap"], "needs a result and an output"),
        (["-o", "x.html"], "needs a result and an output"),
        (["run.gpulap", "-o", "x.png"], "must end in .html, .pftrace"),
        (["missing.gpulap", "-o", "x.html"], "cannot read missing.gpulap"),
        (["run.gpulap", "-o", "nowhere/x.html"], "cannot write nowhere/x.html"),
        (["run.gpulap", "-o", "saved.json"], "add -f"),
        (["saved.json", "-f", "-o", "./saved.json"], "is one of the inputs"),
        (["saved.json", "-o", "x.pftrace"], "can only be exported to .html"),
    ],
)
def test_a_refusal_changes_no_file(gpulap, words, message):
    shutil.copy(DATA / "plain.gpulap", gpulap.folder / "run.gpulap")
    (gpulap.folder / "saved.json").write_text('{"format_version": 1, "tables": {}}')
    before = {path: path.read_bytes() for path in gpulap.folder.iterdir()}
    assert message in gpulap("export", *words, code=2).stderr
    assert {path: path.read_bytes() for path in gpulap.folder.iterdir()} == before


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_keeps_the_old_file(gpulap, ending):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    old = gpulap.folder / f"run.{ending}"
    old.write_text("old")
    done = gpulap("export", DATA / "training.gpulap", "-fo", old, code=2, preexec_fn=limit_files)
    assert "cannot write" in done.stderr
    assert old.read_text() == "old" and list(gpulap.folder.iterdir()) == [old]


def test_a_stopped_export_leaves_nothing_behind(plain):
    subprocess.run([PROGRAMS / "synthetic", plain.folder / "big.gpulap", "500000"], check=True)
    with plain.start("export", "big.gpulap", "-o", "big.sqlite") as process:
        # The check that the folder can be written makes an empty file of that kind too.
        find = ["find", plain.folder, "-name", ".gpulap-*", "-size", "+1"]
        while process.poll() is None and not subprocess.run(find, capture_output=True).stdout:
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == -signal.SIGTERM
    assert [path.name for path in plain.folder.iterdir()] == ["big.gpulap"]


def test_a_trace_without_spans_can_be_exported(gpulap):
    empty = write_database(
        gpulap.folder / "empty.db", script=f"CREATE TABLE {KERNELS} (start, end)"
    )
    for ending in ENDINGS:
        gpulap("export", empty, "-o", f"empty.{ending}")
    assert gpulap.result("report", "empty.sqlite") == gpulap.result("report", empty)
    assert "traceEvents" in json.loads((gpulap.folder / "empty.json").read_text())


def test_odd_names_stay_text(gpulap):
    odd = write_odd_names(gpulap.folder / "odd.db")
    for ending in ENDINGS:
        assert "\x1b" not in gpulap("export", odd, "-o", f"odd.{ending}").stderr
    page = (gpulap.folder / "odd.html").read_text()
    assert "=1+1" in page and not any(mark in page for mark in ("<img", "<!--", "\x1b", "\x9b"))
    events = json.loads((gpulap.folder / "odd.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "kernel"] == SHOWN_NAMES
