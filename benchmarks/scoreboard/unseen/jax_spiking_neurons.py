"""Advances a population of FitzHugh-Nagumo neurons, each with its own input current.

Fix: the integrator is compiled with jax.jit.
"""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
from turns import FIXED, take_turns

NEURONS, SUBSTEPS, DT = 4096, 24, 0.02

rng = np.random.default_rng(11)
current = jax.device_put(rng.uniform(0.2, 1.2, NEURONS).astype(np.float32))
state = tuple(jax.device_put(rng.standard_normal(NEURONS, np.float32)) for _ in range(2))


def integrate(v: jax.Array, w: jax.Array, drive: jax.Array) -> tuple[jax.Array, jax.Array]:
    for _ in range(SUBSTEPS):  # PLANTED launch-bound
        dv = v - v * v * v * (1 / 3) - w + drive  # PLANTED launch-bound
        dw = (v + 0.7 - w * 0.8) * 0.08  # PLANTED launch-bound
        v, w = v + dv * DT, w + dw * DT  # PLANTED launch-bound
    return v, w


if FIXED:
    integrate = jax.jit(integrate)


def step() -> None:
    global state
    state = integrate(*state, current)  # PLANTED launch-bound


take_turns(step, lambda: jax.block_until_ready(state), steps=24)
