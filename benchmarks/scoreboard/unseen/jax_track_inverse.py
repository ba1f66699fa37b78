"""Keeps up the inverse of a matrix whose damping changes, with one Newton-Schulz update a step.

Fix: the matrix products use TF32 instead of full fp32.
"""

import itertools
import math
import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
from turns import FIXED, take_turns

N = 4096
PRECISION = "tensorfloat32" if FIXED else "float32"

entries = np.random.default_rng(5).random((N, N), dtype=np.float32)
coupling = jax.device_put((entries - 0.5) / math.sqrt(N))
inverse = jax.device_put(np.eye(N, dtype=np.float32) / 2)
clock = itertools.count()


@jax.jit
def refine(x: jax.Array, matrix: jax.Array, damping: float) -> jax.Array:
    damped = matrix + damping * jnp.eye(N)
    product = jnp.matmul(damped, x, precision=PRECISION)  # PLANTED no-tensor-cores
    return 2 * x - jnp.matmul(x, product, precision=PRECISION)  # PLANTED no-tensor-cores


def step() -> None:
    global inverse
    damping = 2 + 0.2 * math.sin(next(clock) / 50)
    inverse = refine(inverse, coupling, damping)  # PLANTED no-tensor-cores
    inverse.block_until_ready()


take_turns(step, lambda: jax.block_until_ready(inverse), steps=34)
