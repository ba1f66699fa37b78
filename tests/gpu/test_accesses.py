"""explain without counters, on a GPU."""

import numpy
import pytest
from harness import KERNELS, picks
from warp_patterns import COUNTS, PATTERNS

FILE = KERNELS / "warp_patterns.cu"
KINDS = [
    *(f"shared {action} {size}" for action in ("load", "store") for size in (8, 16)),
    *(f"shared {action} 4" for action in ("load", "atomic", "increment", "swap")),
    *(f"matrix load {size}" for size in (16, 32, 64)),
    *("global load 8", "global load 16", "global store 16", "copy to 4", "copy to 16"),
]
KEYS = ["shared_wavefronts", "shared_ideal", "global_sectors", "global_ideal"]


def count(plain, kinds, chosen):
    """What each kind's instruction came to, and what the counters gave for the same patterns."""
    numpy.save(plain.folder / "table.npy", numpy.array([PATTERNS[i] for i in chosen], numpy.int32))
    names = [kind.replace(" ", "_") for kind in kinds]
    words = ["table=@table.npy", f"patterns={len(chosen)}", "data=zeros[8192]", "out=zeros[32]"]
    words += ["--grid", 1, "--block", 32, "--no-counters"]
    rows = plain.tables("explain", FILE, *picks(names), *words)["instructions"]
    for kind, name in zip(kinds, names, strict=True):
        own = [row for row in rows if row["kernel"] == name and row["runs"] == len(chosen)]
        counted = [sum(row[key] or 0 for row in own) for key in KEYS]
        recorded = [sum(COUNTS[kind][i][column] for i in chosen) for column in range(4)]
        # The loop also reads the table, four sectors a time.
        yield (
            kind,
            counted,
            [*recorded[:2], *(sectors + 4 * len(chosen) for sectors in recorded[2:])],
        )


@pytest.mark.parametrize("idle_lanes", [False, True])
def test_wavefronts_and_sectors_equal_the_counters(plain, idle_lanes):
    chosen = [i for i, pattern in enumerate(PATTERNS) if (-1 in pattern) == idle_lanes]
    kinds = [kind for kind in KINDS if not idle_lanes or kind != "shared load 16"]
    for kind, counted, recorded in count(plain, kinds, chosen):
        assert counted == recorded, kind


def test_a_copy_past_l1_is_told_from_one_through_it(plain):
    chosen = [4, 16] * 25  # rows of 16 bytes, 64 and 256 bytes apart
    ((_, counted, recorded),) = count(plain, ["bypass to 16"], chosen)
    assert counted == recorded != next(count(plain, ["copy to 16"], chosen))[1]


def test_lanes_that_a_predicate_turns_off_do_no_arithmetic(plain):
    words = [
        "-k",
        "predicated",
        "out=zeros[32]",
        "rounds=1000",
        "k=0.5",
        "--grid",
        1,
        "--block",
        32,
    ]
    (row,) = plain.tables("explain", FILE, *words, "--no-counters")["explanations"]
    flops = row["flop_per_s"] * row["median_ns"] / 1e9
    assert flops == pytest.approx(1000 * 2 * (2 * 5 + 27) + 4 * 32, rel=0.001)
