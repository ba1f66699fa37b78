"""The search under a budget, on spaces that were recorded on an H100."""

import csv
import subprocess

import pytest
from harness import DATA


@pytest.mark.parametrize("name", ["gemm", "warp_tiling"])
def test_it_ends_nearer_to_the_best_than_random_sampling(gpulap, name):
    with (DATA / f"{name}_space.txt").open() as space:
        printed = subprocess.check_output(
            [gpulap.build / "programs" / "search_replay"], stdin=space, text=True
        )
    rows = list(csv.DictReader(printed.splitlines()))
    assert len(rows) == 2 and all(float(row["search"]) < float(row["random"]) for row in rows)
