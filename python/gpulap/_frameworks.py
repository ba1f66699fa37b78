"""The streams that PyTorch, CuPy and JAX launch on. No framework is imported for this."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any


def current_stream() -> int:
    """PyTorch's or CuPy's, or else 0."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    stream = 0
    if torch and torch.cuda.is_initialized():
        stream = torch.cuda.current_stream().cuda_stream
    if cupy and not stream:
        stream = cupy.cuda.get_current_stream().ptr
    return int(stream)


def jax_stream(results: object) -> int | None:
    """The stream that computes these results, if they hold JAX's arrays on one GPU."""
    jax = sys.modules.get("jax")
    if not jax:
        return None

    arrays = [leaf for leaf in jax.tree_util.tree_leaves(results) if isinstance(leaf, jax.Array)]
    gpus = {device for array in arrays for device in array.devices() if device.platform == "gpu"}
    return _compute_stream(gpus.pop()) if len(gpus) == 1 else None


@functools.cache
def _compute_stream(device: Any) -> int:
    """JAX tells its stream only to a callback that runs as a part of a computation."""
    jax = sys.modules["jax"]
    callbacks = importlib.import_module("jax.experimental.buffer_callback")
    streams: list[int] = []

    def note(context: Any, *_: object) -> None:
        streams.append(context.stream)

    word = jax.device_put(0, device)
    jax.jit(callbacks.buffer_callback(note, word, has_side_effect=True))(word).block_until_ready()
    return streams[0]
