"""A moment of random input for each target, under the sanitizers. scripts/fuzz.sh runs longer."""

import subprocess
from pathlib import Path

import pytest
from harness import BUILDS

HERE = Path(__file__).parent
MILLISECONDS = "600"


@pytest.mark.parametrize("name", sorted(source.stem for source in HERE.glob("*.c")))
def test_survives_changed_seeds(name, tmp_path):
    subprocess.run([HERE / "support/seed.sh", name, BUILDS[0], tmp_path / "seeds"], check=True)
    seeds = sorted((tmp_path / "seeds").iterdir())
    assert seeds, f"add seeds/{name}/ or seeds/{name}.sh"
    command = [BUILDS[-1] / "fuzz" / name, MILLISECONDS, *seeds]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, f"on {tmp_path}/last-input:\n{done.stderr[-4000:]}"
