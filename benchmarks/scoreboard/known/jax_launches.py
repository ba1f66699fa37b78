"""A pendulum's simulation that runs one operator at a time. Fix: jax.jit."""

import jax
import jax.numpy as jnp
from turns import FIXED, take_turns


def swing(angle: jax.Array, speed: jax.Array) -> list[jax.Array]:
    for _ in range(20):
        speed = speed - rate * jnp.sin(angle)  # PLANTED launch-bound
        angle = angle + rate * speed  # PLANTED launch-bound
    return [angle, speed]


rate = jnp.full(4096, 0.01)
state = [jnp.linspace(0, 3, 4096), jnp.zeros(4096)]
advance = jax.jit(swing) if FIXED else swing


def step() -> float:
    state[:] = advance(*state)
    return float(state[0].max())


take_turns(step, lambda: jax.block_until_ready(state), steps=40)
