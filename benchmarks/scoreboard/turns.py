"""The timer of the scoreboard's Python programs. turns.cuh is the same for C++.

A program warms up, says "ready", and then times its steps once for each line of its input. So many
programs can start together, and still be alone on the GPU when they are timed.
"""

import sys
import time
from collections.abc import Callable

FIXED = "fixed" in sys.argv[1:]


def mean_ns(step: Callable[[], object], wait: Callable[[], object], steps: int) -> int:
    """`wait` returns once the GPU has done all that `step` asked of it."""
    begin = time.perf_counter_ns()
    for _ in range(steps):
        step()
    wait()
    return (time.perf_counter_ns() - begin) // steps


def take_turns(step: Callable[[], object], wait: Callable[[], object], steps: int) -> None:
    mean_ns(step, wait, 2)
    print("ready", flush=True)
    for _ in sys.stdin:
        mean_ns(step, wait, 2)
        print("step_ns", mean_ns(step, wait, steps), flush=True)
