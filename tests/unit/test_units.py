"""Runs each cmocka program, from each build."""

import subprocess
from pathlib import Path

import pytest

NAMES = sorted(source.stem for source in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_unit(gpulap, name):
    done = subprocess.run(
        [gpulap.build / "unit" / name], cwd=gpulap.folder, capture_output=True, timeout=120
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
