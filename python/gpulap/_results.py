"""Tables of saved results and traces, as rows that `pandas.DataFrame` takes."""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any

from gpulap._library import Error, installed


def command_error(stderr: bytes) -> Error:
    return Error(stderr.decode(errors="backslashreplace").strip().removeprefix("gpulap: "))


def run_command(*words: object) -> bytes:
    """What the gpulap command prints."""
    done = subprocess.run([installed("bin/gpulap"), *map(str, words)], capture_output=True)
    if done.returncode:
        raise command_error(done.stderr)
    return done.stdout


def rows(path: str | os.PathLike[str], table: str = "timings") -> list[dict[str, Any]]:
    """One table of any file that `gpulap report` reads. An unknown value is None."""
    text = run_command("report", "--format=json", f"--report={table}", os.path.abspath(path))
    (found,) = json.loads(text)["tables"].values()
    return list(found)
