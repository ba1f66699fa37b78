"""The patches that count, run on the host, against what an H100's counters gave."""

import ctypes

import pytest
from harness import BUILDS
from warp_patterns import COPIES, COPY_COUNTS, COUNTS, PATTERNS

FLAGS = {"load": 1, "store": 2}  # an atomic has both
FORMS = {"increment": 1, "swap": 2, "bypass": 4}
WAVEFRONTS, TALLY_KINDS = 4, 10  # of enum tally_kind


def count(kind, pattern, targets=None):
    space, action, size = kind.split()
    size = int(size)
    elements = pattern
    targets = targets or [lane if element >= 0 else -1 for lane, element in enumerate(pattern)]
    if action == "to":
        elements, targets = targets, elements
    if space == "matrix":
        elements = [abs(element) for element in pattern]
    if space == "local":
        elements = [element % 64 if element >= 0 else -1 for element in pattern]

    lanes, tallies = ctypes.c_int * 32, (ctypes.c_ulonglong * TALLY_KINDS)()
    ctypes.CDLL(BUILDS[0] / "sim" / "libcuda.so.1").sim_count_request(
        ord(space[0]),
        size,
        FLAGS.get(action, 3),
        FORMS.get(action, FORMS.get(space, 0)),
        lanes(*(element * min(size, 16) for element in elements)),
        lanes(*(target * size for target in targets)),
        tallies,
    )
    return list(tallies)


def misses(kind, keep=lambda pattern, counted: True):
    cases = [case for case in zip(PATTERNS, COUNTS[kind], strict=True) if keep(*case)]
    assert len(cases) > 50
    return [p for p, counted in cases if count(kind, p)[WAVEFRONTS:] != counted]


@pytest.mark.parametrize(
    "kind", [kind for kind in COUNTS if kind != "shared load 16" and "bypass" not in kind]
)
def test_every_pattern_is_counted_as_the_counters_did(kind):
    assert not misses(kind)


def test_loads_of_128_bits_differ_only_in_a_few_warps_with_idle_lanes():
    missed = misses("shared load 16")
    assert len(missed) <= 16 and all(-1 in pattern for pattern in missed)


@pytest.mark.parametrize(("kind", "repeats"), [("bypass from 16", 10), ("bypass to 16", None)])
def test_copies_past_l1_differ_only_where_lanes_repeat_an_address(kind, repeats):
    def is_distinct(pattern):
        elements = [element for element in pattern if element >= 0]
        return len(set(elements)) == len(elements)

    # CUPTI loses the counts of many such instructions. Two lanes with one target would be a race.
    missed = misses(kind, lambda p, counted: any(counted) and (repeats or is_distinct(p)))
    assert len(missed) <= (repeats or 0) and not any(map(is_distinct, missed))


@pytest.mark.parametrize("kind", COPY_COUNTS)
def test_copies_into_padded_and_swizzled_tiles_are_counted_as_the_counters_did(kind):
    counts = [count(kind, *pair)[WAVEFRONTS : WAVEFRONTS + 4] for pair in COPIES]
    assert counts == COPY_COUNTS[kind]
