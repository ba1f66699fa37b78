"""Traces a block of code in this process."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import html
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from ctypes import c_char_p, c_int, c_int64, c_uint64
from pathlib import Path
from typing import Any, Literal

from gpulap._library import Error, installed
from gpulap._results import command_error, rows, run_command

_NVTX_VARIABLE = "NVTX_INJECTION64_PATH"
_CUPTI_HINT = ". If that was torch.profiler, start Python again, since it never lets go"


@functools.cache
def _recorder() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(installed("lib/gpulap/libgpulap-recorder.so")))
    loaded.gpulap_block_prepare.restype = c_char_p
    loaded.gpulap_block_add_segment.argtypes = (c_int, c_uint64, c_uint64, c_uint64)
    loaded.gpulap_block_begin.restype = loaded.gpulap_block_end.restype = c_int64
    return loaded


def _add_earlier_segments() -> None:
    """Tells the recorder what PyTorch's pool holds already."""
    cuda = sys.modules.get("torch.cuda")
    if not cuda or not cuda.is_initialized() or cuda.get_allocator_backend() != "native":
        return

    segments = cuda.memory_snapshot()
    used: Counter[int] = Counter()
    for segment in segments:
        used[segment["device"]] += segment["allocated_size"]
    for segment in segments:
        device, address, size = segment["device"], segment["address"], segment["total_size"]
        _recorder().gpulap_block_add_segment(device, address, size, used[device])


class _TorchNvtx:
    """Stands in for the C half of torch.cuda.nvtx, and sends its ranges to the recorder."""

    def __init__(self, original: object) -> None:
        self.original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def rangePushA(self, name: str) -> int:  # noqa: N802
        _recorder().gpulap_block_push(name.encode(errors="backslashreplace"))
        return -2  # as NVTX does when it keeps no count

    def rangePop(self) -> int:  # noqa: N802
        _recorder().gpulap_block_pop()
        return -2


@contextlib.contextmanager
def _nvtx_redirected() -> Iterator[None]:
    """Each library looks for a tool at its first NVTX call, and never again."""
    with contextlib.ExitStack() as undo:
        if _NVTX_VARIABLE not in os.environ:
            os.environ[_NVTX_VARIABLE] = _recorder()._name
            undo.callback(os.environ.pop, _NVTX_VARIABLE, None)

        nvtx: Any = sys.modules.get("torch.cuda.nvtx")
        if hasattr(nvtx, "_nvtx"):
            undo.callback(setattr, nvtx, "_nvtx", nvtx._nvtx)
            nvtx._nvtx = _TorchNvtx(nvtx._nvtx)
        yield


def _remove_folder(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        shutil.rmtree(folder, ignore_errors=True)


class Trace:
    """Records the code in a `with` block. Afterwards, print it, or show it in a notebook."""

    def __init__(self, path: str | os.PathLike[str] | None, options: list[str]) -> None:
        if path is None:
            folder = tempfile.mkdtemp(prefix="gpulap-")
            weakref.finalize(self, _remove_folder, folder, os.getpid())
            path = Path(folder, "block.gpulap")
        self.path = Path(os.path.abspath(path))
        self._options = options
        self._state: Literal["new", "recording", "saved"] = "new"

    def __enter__(self) -> Trace:
        if self._state != "new":
            raise Error("a trace records one block; call gpulap.trace() again for the next")

        with contextlib.ExitStack() as undo:
            undo.callback(self._stop_saver)
            settings = self._start_saver()
            self._settings = (c_char_p * (len(settings) + 1))(*settings)
            problem = _recorder().gpulap_block_prepare(self._settings)
            if problem:
                hint = _CUPTI_HINT if b"another profiler" in problem else ""
                raise Error(problem.decode(errors="backslashreplace") + hint)

            undo.callback(self._end_recording)
            _add_earlier_segments()
            undo.enter_context(_nvtx_redirected())
            self._state, self._owner = "recording", os.getpid()
            self._tell_saver(_recorder().gpulap_block_begin())
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        if os.getpid() == self._owner:
            self._undo.close()
            self._state = "saved"

    def _start_saver(self) -> list[bytes]:
        """Starts the process that makes the spool, and saves it even if this one dies."""
        words = [f"--output={str(self.path).replace('%', '%%')}", *self._options]
        pipe = subprocess.PIPE
        self._saver = subprocess.Popen(
            [installed("bin/gpulap"), "trace-block", *words, "--", sys.executable],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the block
        )

        assert self._saver.stdout
        text = b""
        while not text.endswith(b"\0\0"):
            more = self._saver.stdout.read(1 << 16)
            if not more:
                raise command_error(self._saver.communicate()[1])
            text += more
        return text.split(b"\0")[:-2]

    def _tell_saver(self, time_ns: int) -> None:
        assert self._saver.stdin
        with contextlib.suppress(BrokenPipeError):  # its exit code will tell
            self._saver.stdin.write(b"%d\n" % time_ns)

    def _end_recording(self) -> None:
        end_ns = _recorder().gpulap_block_end()
        self._tell_saver(end_ns if self._state == "recording" else 0)

    def _stop_saver(self) -> None:
        if hasattr(self, "_saver") and self._saver.returncode is None:
            errors = self._saver.communicate()[1]
            if self._saver.returncode:
                raise command_error(errors or b"the process that saves the trace was killed")

    def _saved_path(self) -> Path:
        if self._state != "saved":
            raise Error("a trace can be read once its `with` block has ended")
        return self.path

    def rows(self, table: str = "line_sum") -> list[dict[str, Any]]:
        """One of the tables of `gpulap report`."""
        return rows(self._saved_path(), table)

    def save(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        """As a trace if the name ends in .gpulap, and otherwise as `gpulap export` would."""
        source, target = self._saved_path(), os.path.abspath(path)
        if not target.endswith(".gpulap"):
            run_command("export", source, f"--output={target}", *["--force"] * replace)
            return

        content = source.read_bytes()
        try:
            with open(target, "wb" if replace else "xb") as out:
                out.write(content)
        except FileExistsError:
            raise Error(f"{path} exists; pass replace=True to overwrite it") from None
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror}") from None

    def __str__(self) -> str:
        if self._state != "saved":
            return repr(self)
        return run_command("report", self.path).decode(errors="backslashreplace")

    def _repr_html_(self) -> str | None:
        if self._state != "saved":
            return None
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "page.html"))
            page = html.escape(Path(folder, "page.html").read_text("utf-8"))

        style = "width: 100%; height: 800px; border: 0; resize: vertical"
        attributes = f'title="gpulap" sandbox="allow-scripts" style="{style}"'
        return f'<iframe {attributes} srcdoc="{page}"></iframe>'


def trace(
    path: str | os.PathLike[str] | None = None,
    *,
    stacks: Literal["auto", "python", "native", "none"] = "auto",
    graphs: Literal["nodes", "sampled", "whole"] = "nodes",
    api: Literal["usual", "all", "none"] = "usual",
    replace: bool = False,
) -> Trace:
    """Use as `with gpulap.trace() as t:`. The keywords are options of `gpulap trace`.

    Without a path, the trace's file is removed with the object."""
    options = [f"--stacks={stacks}", f"--graphs={graphs}", f"--api={api}"]
    return Trace(path, options + ["--force"] * replace)
