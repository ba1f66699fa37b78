"""Real PyTorch kernels get the user's line and their operator."""

import subprocess
import sys

import pytest
from harness import ROOT

SCRIPT = ROOT / "tests" / "gpu" / "programs" / "two_models.py"


@pytest.mark.parametrize("way", ["eager", "graph"])
def test_forward_and_backward_work_count_for_the_forward_line(plain, way):
    pytest.importorskip("torch")
    words = ["--range", "measured", "-r", "line_sum,op_sum", sys.executable, SCRIPT, way]
    tables = plain.tables("trace", "-o", "run.gpulap", *words)

    names = ["", *(line.partition("# ")[2] for line in SCRIPT.read_text().splitlines())]
    times = {names[row["line"] or 0]: row["gpu_ns"] for row in tables["line_sum"]}
    assert times["first"] + times["second"] > 0.9 * sum(times.values())
    assert times["first"] + times["second"] + times["loss"] > 0.98 * sum(times.values())
    assert {"aten::mm", "aten::addmm"} <= {row["op"] for row in tables["op_sum"]}


def test_blocks_of_a_running_process(plain):
    pytest.importorskip("torch")
    variables = {"PYTHONPATH": str(ROOT / "python"), "GPULAP_PREFIX": str(plain.build)}
    command = [sys.executable, SCRIPT.with_name("traced_blocks.py")]
    subprocess.run(command, env=plain.env | variables, check=True, timeout=120)
