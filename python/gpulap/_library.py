"""Finds libgpulap, and mirrors the part of gpulap.h that the package uses."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path


class Error(RuntimeError):
    """The timed work failed, there is no GPU, or a file could not be read or written."""


# The callbacks take neither of their two arguments, which C's calling conventions allow.
Work = ctypes.CFUNCTYPE(c_int)


class CTiming(ctypes.Structure):
    _fields_ = (
        ("median_ns", c_double),
        ("ci_low_ns", c_double),
        ("ci_high_ns", c_double),
        ("mean_ns", c_double),
        ("min_ns", c_double),
        ("max_ns", c_double),
        ("quantiles_ns", c_double * 33),
        ("samples", c_int64),
        ("throttled", c_int64),
        ("noisy", c_int32),
        ("ungated", c_int32),
        ("contended", c_int32),
        ("host_ns", ctypes.c_float),
    )


class CSustained(ctypes.Structure):
    _fields_ = (
        ("median_ns", c_double),
        ("ci_low_ns", c_double),
        ("ci_high_ns", c_double),
        ("watts", c_double),
        ("joules", c_double),
    )


class COptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("cache", c_int),
        ("stream", c_void_p),
        ("precision", c_double),
        ("budget_s", c_double),
        ("limit_s", c_double),
        ("calls", c_int64),
        ("sustain_s", c_double),
        ("sustained", POINTER(CSustained)),
        ("one_stream", c_int64),
    )


class CCase(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("launch", Work), ("restore", Work), ("argument", c_void_p))


def installed(relative: str) -> Path:
    """A file under GPULAP_PREFIX, if that is set, or else in this package."""
    path = Path(os.environ.get("GPULAP_PREFIX") or Path(__file__).parent) / relative
    if not path.exists():
        raise Error(f"{path} is missing; set GPULAP_PREFIX to the folder with gpulap's bin and lib")
    return path


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(installed("lib/libgpulap.so")))
    loaded.gpulap_error.restype = c_char_p
    loaded.gpulap_open.restype = c_void_p
    loaded.gpulap_close.restype = None
    loaded.gpulap_close.argtypes = (c_void_p,)
    loaded.gpulap_save.argtypes = (c_void_p, c_char_p, c_int)
    loaded.gpulap_bench_cases.argtypes = (
        c_void_p,
        POINTER(CCase),
        c_size_t,
        POINTER(COptions),
        POINTER(CTiming),
    )
    return loaded


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def context_id() -> int | None:
    """Of this thread's CUDA context, if it has one. No later context gets the same."""
    found = ctypes.c_ulonglong()
    try:
        return None if _driver().cuCtxGetId(None, ctypes.byref(found)) else found.value
    except (OSError, AttributeError):
        return None


def check(status: int) -> None:
    if status:
        raise Error(library().gpulap_error().decode(errors="backslashreplace"))
