"""Starts programs together, and lets them take turns on the GPU: see scoreboard/turns.py."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from measuring import GPULAP, ROOT

FOLDER = ROOT / "benchmarks" / "scoreboard"
START_LIMIT_S = 120
SETTINGS = {
    "PYTHONPATH": str(FOLDER),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


class Program:
    def __init__(self, words: Sequence[object], trace: Path | None = None, *options: str) -> None:
        """With `trace`, it runs under gpulap, which takes the options."""
        if trace:
            words = [GPULAP, "trace", *options, "-fo", trace, "-r", "summary", "--", *words]
        self.words = [*map(str, words)]
        self.process = subprocess.Popen(
            self.words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | SETTINGS,
        )
        self.steps_ns: list[int] = []
        self.works = True

    def expect(self, word: str, limit_s: float) -> list[str]:
        """The rest of the next line that starts with the word. A program that hangs is ended."""
        assert self.process.stdout
        watchdog = threading.Timer(limit_s, self.process.terminate)
        watchdog.start()
        line = next((line for line in self.process.stdout if line.startswith(word)), "")
        watchdog.cancel()
        if not line:
            self.works = False
            print("failed:", *self.words, file=sys.stderr)
        return line.split()[1:]

    def take_turn(self) -> None:
        assert self.process.stdin
        if self.works:
            print(file=self.process.stdin, flush=True)
            self.steps_ns += map(int, self.expect("step_ns", limit_s=10))


def wait_until_ready(programs: Iterable[Program]) -> None:
    deadline_s = time.monotonic() + START_LIMIT_S
    for program in programs:
        program.expect("ready", limit_s=max(deadline_s - time.monotonic(), 1))


def end(programs: Sequence[Program]) -> None:
    for program in programs:
        assert program.process.stdin
        program.process.stdin.close()
        program.process.stdin = None
    for program in programs:
        try:
            program.process.communicate(timeout=15)
        except subprocess.TimeoutExpired:
            program.process.terminate()
