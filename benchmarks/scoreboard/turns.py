"""The timer of the scoreboard's Python programs. turns.cuh is the same for C++.

A program warms up, says "ready", and then times its steps once for each line of its input. So many
programs can start together, and still be alone on the GPU when they are timed.
"""

import sys
import time
from collections.abc import Callable

FIXED = "fixed" in sys.argv[1:]


def take_turns(step: Callable[[], object], wait: Callable[[], object], steps: int) -> None:
    """`wait` returns once the GPU has done all that `step` asked of it."""

    def mean_ns(count: int) -> int:
        begin = time.perf_counter_ns()
        for _ in range(count):
            step()
        wait()
        return (time.perf_counter_ns() - begin) // count

    mean_ns(2)
    print("ready", flush=True)
    for _ in sys.stdin:
        mean_ns(2)
        print("step_ns", mean_ns(steps), flush=True)
