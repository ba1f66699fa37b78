"""What the benchmarks share. GPULAP_PREFIX names another build."""

import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.setdefault("GPULAP_PREFIX", str(ROOT / "build" / "release")))
GPULAP = BUILD / "bin" / "gpulap"
sys.path.insert(0, str(ROOT / "python"))

Value = TypeVar("Value")


def output(*words: object) -> str:
    return subprocess.run([*map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def result_of(command: str, *words: object) -> Any:
    return json.loads(output(GPULAP, command, "--format=json", *words))


def tables(command: str, *words: object) -> Any:
    return result_of(command, *words)["tables"]


def with_wall_ms(function: Callable[[], Value]) -> tuple[Value, float]:
    begin = time.perf_counter()
    return function(), (time.perf_counter() - begin) * 1e3


def show(title: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    """Prints a Markdown table. Bars separate the header's names."""
    names = header.split("|")
    print(f"\n{title}\n")
    for row in itertools.chain([names, ["---"] * len(names)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
