"""A power iteration whose products ask for the highest precision. Fix: the default, TF32."""

import jax
import jax.numpy as jnp
from turns import FIXED, take_turns

PRECISION = "default" if FIXED else "highest"


def iterate(matrix: jax.Array, vectors: jax.Array) -> jax.Array:
    vectors = jnp.matmul(matrix, vectors, precision=PRECISION)  # PLANTED no-tensor-cores
    return vectors / jnp.linalg.norm(vectors, axis=0)


matrix = jax.random.uniform(jax.random.key(0), (8192, 8192))
state = [jnp.ones((8192, 2048))]
compiled = jax.jit(iterate)


def step() -> None:
    # A compiled function has no Python frames, so its work counts for the line that calls it.
    state[0] = compiled(matrix, state[0])  # PLANTED no-tensor-cores


take_turns(step, lambda: jax.block_until_ready(state), steps=30)
